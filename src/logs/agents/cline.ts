import type { Part } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";
import { parseMedia } from "../../providers/shared/media.ts";
import { asJsonObject, asObjects, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { DocumentLogFormat, LogMessage, ParsedLog } from "./log-format.ts";
import { asText, buildResultPart, buildTextPart, parseTimestamp, withTimestamp } from "./log-format.ts";

export interface ClineTask {
  readonly request: readonly JsonObject[];
  readonly format: "anthropic";
  readonly model: string | undefined;
  readonly timestampsMs: readonly (number | undefined)[];
}

/** Roo Code names the model in `<environment_details>`. */
const MODEL_ELEMENT = /<model>([^<\s]{1,200})<\/model>/;

/** Parses a session's `*.messages.json`. */
export const clineSession: DocumentLogFormat = {
  agentName: "Cline",
  matchesRecord: (record) => ["version", "updated_at", "sessionId", "messages"].every((field) => field in record),
  parseDocument(record): ParsedLog[] {
    const model = asObjects(record.messages).map(findModel).findLast(Boolean);
    return [{ messages: drainMessages(record), model, id: asText(record.sessionId) }];
  },
};

/** Removes each message from `record` as it is read, so that a large log and its parsed form are not both in memory. */
function* drainMessages(record: JsonObject): Generator<LogMessage> {
  yield { role: "system", parts: [buildTextPart(record.system_prompt)] };
  const messages = Array.isArray(record.messages) ? record.messages.reverse() : [];
  while (messages.length > 0) yield parseMessage(asJsonObject(messages.pop()));
}

/**
 * Recognizes the `api_conversation_history.json` of Cline and Roo Code. It is a list of Anthropic messages, so it is
 * not converted. Roo Code's summaries and truncation markers are removed, because the list also has their originals.
 */
export function findClineTask(request: unknown): ClineTask | undefined {
  if (!Array.isArray(request) || !request.every(isJsonObject)) return undefined;
  const { content } = request[0] ?? {};
  const isOpenAiChat = request.some(({ role }) => role === "tool" || role === "system");
  if (isOpenAiChat || !asObjects(content).some(isEnvironmentDetails)) return undefined;
  const messages = request.filter(
    ({ isSummary, isTruncationMarker, type }, index) =>
      index === 0 || !(isSummary || isTruncationMarker || type === "reasoning"),
  );
  return {
    request: messages,
    format: "anthropic",
    model: messages.map(findModel).findLast(Boolean),
    timestampsMs: messages.map(({ ts }) => parseTimestamp(ts)),
  };
}

const isEnvironmentDetails = ({ text }: JsonObject): boolean => asText(text).startsWith("<environment_details>");

function findModel({ modelInfo, content }: JsonObject): string | undefined {
  const { modelId, id } = asJsonObject(modelInfo);
  return asText(modelId ?? id) || MODEL_ELEMENT.exec(asText(asObjects(content).find(isEnvironmentDetails)?.text))?.[1];
}

function parseMessage({ role, content, ts }: JsonObject): LogMessage {
  const parts = [content].flat().flatMap((block) => parseBlock(block, role));
  return withTimestamp({ role: formats.anthropic.parseMessage({ role, content: [] }).role, parts }, ts);
}

function parseBlock(value: unknown, role: unknown): readonly Part[] {
  const block = asJsonObject(value);
  // Tools return strings, and objects such as `{ query, result }`.
  if (!block.type) return [buildTextPart(typeof value === "string" ? value : JSON.stringify(value))];
  if (block.type === "file") return [buildTextPart(`${asText(block.path)}\n${asText(block.content)}`)];
  if (block.type === "image" && block.data) return [parseMedia({ source: block.data, mimeType: block.mediaType })];
  if (block.type !== "tool_result") return formats.anthropic.parseMessage({ role, content: [block] }).parts;
  const output = [block.content ?? []].flat().flatMap((item) => parseBlock(item, role));
  const parts = output.map((part) => (part.type === "opaque" ? buildTextPart(part.json) : part));
  return [buildResultPart(block.tool_use_id, parts, block.is_error === true)];
}
