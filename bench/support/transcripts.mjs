import { readdirSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../dist/index.js";
import { readConversation } from "../../dist/logs/index.js";

export const extractText = (content) =>
  typeof content === "string" ? content : (content ?? []).flatMap((part) => part.text ?? []).join("\n");

/** Most peers require a call's arguments to be an object. */
function parseCallInput(argumentsJson) {
  try {
    const input = JSON.parse(argumentsJson);
    return input?.constructor === Object ? input : { input };
  } catch {
    return { input: argumentsJson };
  }
}

/** Converts a neutral message, which has only what every peer supports: text, calls and results. */
export function toChatMessage({ role, text, calls = [], callId }) {
  const tool_calls = calls.map(({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  return { role, content: text, ...(calls.length > 0 && { tool_calls }), ...(callId && { tool_call_id: callId }) };
}

/** The inverse of `toChatMessage`. */
export const fromChatMessage = ({ role, content, tool_calls, tool_call_id }) => ({
  role: role === "developer" ? "system" : role,
  text: extractText(content),
  calls: (tool_calls ?? []).map(({ id, function: call }) => ({
    id,
    name: call.name,
    input: parseCallInput(call.arguments),
  })),
  callId: tool_call_id,
});

export const toReplayTranscript = ({ name, messages }) => ({ name, format: "openai-chat", request: { messages } });

/** Reads every request body or agent log under `transcriptDirectory`, recursively, as `{ name, timestampsMs, messages }`. */
export async function readTranscripts({ transcriptDirectory, namePattern = "" }) {
  const names = readdirSync(transcriptDirectory, { recursive: true })
    .filter((name) => /\.jsonl?(?:\.gz|\.zst)?$/.test(name) && name.match(namePattern))
    .sort();
  const transcripts = [];
  for (const name of names) {
    try {
      const { request, timestampsMs } = await readConversation(join(transcriptDirectory, name), { to: "openai-chat" });
      transcripts.push({ name, timestampsMs, messages: request.messages.map(fromChatMessage).map(toChatMessage) });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(`Skipped ${error.message}`);
    }
  }
  if (transcripts.length === 0) throw new Error(`No transcript was found in ${transcriptDirectory}.`);
  return transcripts;
}
