import { anthropicProtocol } from "../anthropic/protocol.ts";
import { bedrockProtocol } from "../bedrock/protocol.ts";
import { geminiProtocol } from "../gemini/protocol.ts";
import { ollamaProtocol } from "../ollama/protocol.ts";
import { openaiChatProtocol } from "../openai-chat/protocol.ts";
import { openaiResponsesProtocol } from "../openai-responses/protocol.ts";
import type { HttpProtocol } from "./protocol.ts";

export const protocols: readonly HttpProtocol[] = [
  openaiChatProtocol,
  openaiResponsesProtocol,
  anthropicProtocol,
  geminiProtocol,
  bedrockProtocol,
  ollamaProtocol,
];

/** Formats the errors of requests that match no route. */
export const defaultProtocol: HttpProtocol = openaiChatProtocol;
