import type { Part } from "../../messages/message.ts";
import { parseMedia } from "../../providers/shared/media.ts";
import { asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import type { LogMessage, LogParser, RecordLogFormat } from "./log-format.ts";
import {
  asText,
  buildCallPart,
  buildOmittedPart,
  buildResultPart,
  buildTextPart,
  withTimestamp,
} from "./log-format.ts";

const METADATA_PART_TYPE = /^(?:step-\w+|reasoning|snapshot|patch|agent|subtask|retry|compaction|file)$/;

/** Parses the output of `opencode export`, or its `messages` alone. */
export const opencode: RecordLogFormat = {
  agentName: "opencode",
  recordsField: "messages",
  matchesRecord: (record) => "id" in asJsonObject(record.info) && ("parts" in record || !("role" in record)),
  createParser(): LogParser {
    const messages: LogMessage[] = [];
    let revert: JsonObject = {};
    let isReverted = false;
    let model = "";

    function addMessage(message: JsonObject): void {
      if (isReverted) return;
      const info = asJsonObject(message.info);
      let parts = asObjects(message.parts);
      // Messages that `/undo` reverted remain in the session until the next prompt.
      if (revert.messageID && info.id === revert.messageID) {
        isReverted = true;
        const firstRevertedIndex = revert.partID ? parts.findIndex(({ id }) => id === revert.partID) : 0;
        parts = parts.slice(0, Math.max(0, firstRevertedIndex));
      }
      model = asText(info.modelID) || model;
      for (const parsed of parseMessages(info, parts))
        messages.push(withTimestamp(parsed, asJsonObject(info.time).created));
    }

    return {
      addRecord(record): void {
        if ("messages" in record) revert = asJsonObject(asJsonObject(record.info).revert);
        asObjects(record.messages ?? [record]).forEach(addMessage);
      },
      buildLog: () => ({ messages, model }),
    };
  },
};

function parseMessages(info: JsonObject, parts: readonly JsonObject[]): LogMessage[] {
  if (info.summary === true) return [{ role: "user", parts: parts.flatMap(parseContent), isSummary: true }];
  if (info.role === "user") return [{ role: "user", parts: parts.flatMap(parseContent) }];
  return splitIntoSteps(parts).flatMap((step) => [
    { role: "assistant", parts: step.flatMap(parseContent) },
    { role: "tool", parts: step.flatMap(parseResult) },
  ]);
}

/** One message can contain several responses. */
function splitIntoSteps(parts: readonly JsonObject[]): JsonObject[][] {
  const steps: JsonObject[][] = [[]];
  for (const part of parts) {
    if (part.type === "step-start") steps.push([]);
    else steps.at(-1)?.push(part);
  }
  return steps;
}

function parseContent(part: JsonObject): Part[] {
  if (part.type === "text") return part.ignored ? [] : [buildTextPart(part.text)];
  if (part.type === "tool")
    return [buildCallPart({ id: part.callID, name: part.tool, input: asJsonObject(part.state).input })];
  // The content of a text file is in an adjacent text part.
  const isMedia = part.type === "file" && asText(part.url).startsWith("data:") && part.mime !== "text/plain";
  if (isMedia) return [parseMedia({ source: part.url, mimeType: part.mime })];
  return METADATA_PART_TYPE.test(asText(part.type)) ? [] : [buildOmittedPart(part.type)];
}

function parseResult(part: JsonObject): Part[] {
  const { status, output, error, attachments } = asJsonObject(part.state);
  if (part.type !== "tool" || (status !== "completed" && status !== "error")) return [];
  const content = [buildTextPart(output ?? error), ...asObjects(attachments).flatMap(parseContent)];
  return [buildResultPart(part.callID, content, status === "error")];
}
