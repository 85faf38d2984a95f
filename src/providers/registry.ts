import { aiSdkProvider } from "./ai-sdk/provider.ts";
import { anthropicProvider } from "./anthropic/provider.ts";
import { bedrockProvider } from "./bedrock/provider.ts";
import type { Format, FormatName } from "./format.ts";
import { geminiProvider } from "./gemini/provider.ts";
import { langchainProvider } from "./langchain/provider.ts";
import { ollamaProvider } from "./ollama/provider.ts";
import { openaiChatProvider } from "./openai-chat/provider.ts";
import { openaiResponsesProvider } from "./openai-responses/provider.ts";
import type { Provider } from "./provider.ts";

export const providers: Readonly<Record<FormatName, Provider>> = {
  "openai-chat": openaiChatProvider,
  "openai-responses": openaiResponsesProvider,
  anthropic: anthropicProvider,
  gemini: geminiProvider,
  bedrock: bedrockProvider,
  ollama: ollamaProvider,
  "ai-sdk": aiSdkProvider,
  langchain: langchainProvider,
};

export const formats = Object.fromEntries(
  Object.entries(providers).map(([name, { format }]) => [name, format]),
) as Readonly<Record<FormatName, Format>>;
