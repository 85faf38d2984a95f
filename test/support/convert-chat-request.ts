import { parseTranscript } from "../../src/logs/convert/parse-transcript.ts";
import { writeRequest } from "../../src/logs/convert/write-request.ts";
import { formats } from "../../src/providers/registry.ts";

/** Converts a Chat Completions body to `formatName`. A prefix of a history converts to a prefix of the result. */
export function convertChatRequest(chatBody, formatName) {
  if (formatName === "openai-chat") return chatBody;
  const transcript = parseTranscript(chatBody, formats["openai-chat"]);
  return writeRequest(transcript, { format: formats[formatName], parse: JSON.parse }).request;
}
