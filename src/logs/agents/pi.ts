import type { Part } from "../../messages/message.ts";
import { parseMedia } from "../../providers/shared/media.ts";
import { asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import { findActiveBranch, type LogNode } from "./find-active-branch.ts";
import type { LogMessage, LogParser, ParsedLog, RecordLogFormat } from "./log-format.ts";
import { asText, buildCallPart, buildResultPart, buildTextPart, withTimestamp } from "./log-format.ts";
import { checkIgnoredRecord, describeShape, UnknownShapeError } from "./unknown-shape.ts";

export const pi: RecordLogFormat = {
  agentName: "pi",
  matchesRecord: (record) =>
    (record.type === "session" && "cwd" in record) ||
    (record.type === "message" && "role" in asJsonObject(record.message)),
  createParser(): LogParser {
    const nodes: LogNode[] = [];
    return {
      addRecord(record): void {
        if (record.type === "session") return;
        const message = record.type === "message" ? asJsonObject(record.message) : { ...record, role: record.type };
        const parsed = parseMessage(message);
        if (!parsed && message.role !== "bashExecution") checkIgnoredRecord(record);
        // Version 1 of the format has no ids, and therefore no branches.
        nodes.push({
          id: asText(record.id),
          parentId: record.parentId,
          message: parsed && withTimestamp(parsed, record.timestamp),
          model: asText(asJsonObject(record.message).model),
        });
      },
      buildLog(): ParsedLog {
        const branch = findActiveBranch(nodes);
        return {
          messages: branch.flatMap(({ message }) => message ?? []),
          model: branch.findLast(({ model }) => model)?.model,
        };
      },
    };
  },
};

function parseMessage(message: JsonObject): LogMessage | undefined {
  const parts = parseContent(message.content);
  switch (message.role) {
    case "system":
    case "user":
    case "assistant":
      return { role: message.role, parts };
    case "toolResult":
      return { role: "tool", parts: [buildResultPart(message.toolCallId, parts, message.isError === true)] };
    case "bashExecution": {
      const text = `Ran \`${asText(message.command)}\`\n${asText(message.output)}`;
      return message.excludeFromContext ? undefined : { role: "user", parts: [buildTextPart(text)] };
    }
    case "custom":
    case "custom_message":
    case "hookMessage":
      return { role: "user", parts };
    case "branch_summary":
    case "branchSummary":
    case "compaction":
    case "compactionSummary":
      return {
        role: "user",
        parts: [buildTextPart(message.summary)],
        isSummary: message.role.startsWith("compaction"),
      };
    default:
      return undefined;
  }
}

function parseContent(content: unknown): Part[] {
  if (typeof content === "string") return [buildTextPart(content)];
  return asObjects(content).flatMap((block): Part | Part[] => {
    if (block.type === "text") return buildTextPart(block.text);
    if (block.type === "image") return parseMedia({ source: block.data, mimeType: block.mimeType });
    if (block.type === "toolCall") return buildCallPart({ id: block.id, name: block.name, input: block.arguments });
    if (block.type === "thinking") return [];
    throw new UnknownShapeError(describeShape("content block", block));
  });
}
