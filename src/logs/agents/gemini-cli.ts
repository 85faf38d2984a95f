import { getParts, type Message, type Part } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";
import { asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import type { LogMessage, LogParser, RecordLogFormat } from "./log-format.ts";
import { asText, buildCallPart, buildResultPart, buildTextPart, withTimestamp } from "./log-format.ts";

/**
 * Parses a session, as one document or as JSON Lines, or a saved chat. Patches, and message lists after the first
 * response, are the agent's own compaction. They are ignored, so that the originals remain.
 */
export const geminiCli: RecordLogFormat = {
  agentName: "Gemini CLI",
  matchesRecord: (record) =>
    ("sessionId" in record && "projectHash" in record) || "parts" in (asObjects(record.history)[0] ?? {}),
  createParser(): LogParser {
    const orderedIds: unknown[] = [];
    const messagesById = new Map<unknown, LogMessage[]>();
    let model = "";

    // The agent logs a message again whenever it changes.
    function upsertMessages(id: unknown, messages: LogMessage[]): void {
      if (!messagesById.has(id)) orderedIds.push(id);
      messagesById.set(id, messages);
    }

    function addMessage(message: JsonObject): void {
      model = asText(message.model) || model;
      upsertMessages(
        message.id ?? orderedIds.length,
        parseMessages(message).map((parsed) => withTimestamp(parsed, message.timestamp)),
      );
    }

    return {
      addRecord(record): void {
        while (messagesById.has(record.$rewindTo)) messagesById.delete(orderedIds.pop());
        if ("type" in record) addMessage(record);
        if (!model) asObjects(record.messages ?? asJsonObject(record.$set).messages).forEach(addMessage);
        for (const content of asObjects(record.history)) {
          upsertMessages(orderedIds.length, [formats.gemini.parseMessage(content)]);
        }
      },
      buildLog: () => ({ messages: [...messagesById.values()].flat(), model }),
    };
  },
};

function parseMessages(message: JsonObject): LogMessage[] {
  if (message.type === "user") return [parseContent("user", message.content)];
  if (message.type !== "gemini") return [];
  const calls = asObjects(message.toolCalls);
  const parts = parseContent("model", message.content).parts.filter(({ type }) => type !== "call" || !calls.length);
  const callParts = calls.map(({ id, name, args }) => buildCallPart({ id, name, input: args }));
  return [
    { role: "assistant", parts: [...parts, ...callParts] },
    { role: "tool", parts: calls.flatMap(parseResult) },
  ];
}

function parseResult({ id, result, status }: JsonObject): Part[] {
  if (!result) return [];
  const content = parseContent("user", result);
  // Some releases store the results of a whole batch with each of its calls.
  const results = getParts(content, "result");
  const matched = results.find(({ callId }) => callId === id) ?? results[0];
  const otherParts = content.parts.filter(({ type }) => type !== "result");
  const parts = matched ? [buildTextPart(matched.text), ...(matched.media ?? []), ...otherParts] : otherParts;
  return [buildResultPart(id, parts, status === "error" || matched?.isError === true)];
}

/** `content` is a string, a part, or an array of either. */
function parseContent(role: "user" | "model", content: unknown): Message {
  const parts = [content ?? []].flat().map((part) => (typeof part === "string" ? { text: part } : part));
  return formats.gemini.parseMessage({ role, parts });
}
