import { getParts } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";
import { asJsonObject, isJsonObject } from "../../util/json.ts";
import {
  buildResultPart,
  buildTextPart,
  type LogMessage,
  type LogParser,
  type ParsedLog,
  type RecordLogFormat,
  withTimestamp,
} from "./log-format.ts";
import { checkIgnoredRecord } from "./unknown-shape.ts";

const MISSING_RESULT = buildTextPart("(The log does not record this call's result.)");

/** Parses an agent transcript. Its content blocks are Anthropic's, but calls usually have neither an id nor a result. */
export const cursor: RecordLogFormat = {
  agentName: "Cursor",
  matchesRecord: (record) =>
    "role" in record && !("type" in record) && !("content" in record) && "content" in asJsonObject(record.message),
  createParser(): LogParser {
    const messages: LogMessage[] = [];
    let callCount = 0;
    function normalizeCall(block: unknown): unknown {
      if (!isJsonObject(block) || block.type !== "tool_use") return block;
      // A patch tool's input is free text, which would otherwise be serialized twice.
      const input = typeof block.input === "string" ? { input: block.input } : block.input;
      return { ...block, id: block.id || `call_${++callCount}`, input };
    }

    return {
      addRecord(record): void {
        const { content } = asJsonObject(record.message);
        if (!record.role || content === undefined) checkIgnoredRecord(record);
        else {
          const role = record.role === "tool" ? "user" : record.role;
          const blocks = Array.isArray(content) ? content.map(normalizeCall) : content;
          messages.push(withTimestamp(formats.anthropic.parseMessage({ role, content: blocks }), record.timestamp));
        }
      },
      buildLog(): ParsedLog {
        const answeredIds = new Set(
          messages.flatMap((message) => getParts(message, "result").map(({ callId }) => callId)),
        );
        const completedMessages = messages.flatMap((message): LogMessage[] => {
          const unansweredCalls = getParts(message, "call").filter(({ id }) => !answeredIds.has(id));
          const parts = unansweredCalls.map(({ id }) => buildResultPart(id, [MISSING_RESULT], false));
          return parts.length > 0 ? [message, { role: "tool", parts }] : [message];
        });
        const lacksResults = completedMessages.length > messages.length;
        const warnings = lacksResults ? ["Cursor does not log tool results, so a placeholder replaces each."] : [];
        return { messages: completedMessages, warnings };
      },
    };
  },
};
