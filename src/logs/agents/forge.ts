import type { Part, Role } from "../../messages/message.ts";
import { parseMedia } from "../../providers/shared/media.ts";
import { asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import { parseToolDefinitions } from "../convert/parse-tool-definitions.ts";
import type { LogMessage, LogParser, ParsedLog, RecordLogFormat } from "./log-format.ts";
import { asText, buildCallPart, buildResultPart, buildTextPart } from "./log-format.ts";

const ROLES = new Map<unknown, Role>([
  ["System", "system"],
  ["Assistant", "assistant"],
]);

/** Parses a conversation dump, or its `context` alone. Forge does not store the originals of compacted messages. */
export const forge: RecordLogFormat = {
  agentName: "Forge",
  matchesRecord: (record) => getMessages(getContext(record)).some(({ text }) => "role" in asJsonObject(text)),
  createParser(): LogParser {
    let context: JsonObject = {};
    return {
      addRecord(record): void {
        if (forge.matchesRecord(record)) context = getContext(record);
      },
      buildLog(): ParsedLog {
        const messages = getMessages(context);
        return {
          messages: messages.map(parseMessage),
          model: messages.map(({ text }) => asText(asJsonObject(text).model)).findLast(Boolean),
          replyTokens: typeof context.max_tokens === "number" ? context.max_tokens : undefined,
          tools: parseToolDefinitions(context.tools),
        };
      },
    };
  },
};

const getContext = (record: JsonObject): JsonObject =>
  asJsonObject(asJsonObject(record.conversation ?? record).context ?? record);

const getMessages = (context: JsonObject): JsonObject[] =>
  asObjects(context.messages).map((entry) => asJsonObject(entry.message ?? entry));

function parseMessage(message: JsonObject): LogMessage {
  if (message.tool) {
    const { call_id: id, name, output } = asJsonObject(message.tool);
    const { values, is_error: isError } = asJsonObject(output);
    return { role: "tool", parts: [buildResultPart(id ?? name, asObjects(values).map(parsePart), isError === true)] };
  }
  if (message.image) return { role: "user", parts: [parsePart(message)] };
  const { role, content, tool_calls: calls, droppable } = asJsonObject(message.text);
  const callParts = asObjects(calls).map(({ call_id: id, name, arguments: input }) =>
    buildCallPart({ id: id ?? name, name, input }),
  );
  const parts = [buildTextPart(content), ...callParts];
  return { role: ROLES.get(role) ?? "user", parts, droppable: droppable === true };
}

function parsePart(value: JsonObject): Part {
  const { url, mime_type: mimeType } = asJsonObject(value.image);
  return url ? parseMedia({ source: url, mimeType }) : buildTextPart(value.text ?? asJsonObject(value.ai).value);
}
