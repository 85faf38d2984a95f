import type { Part } from "../../messages/message.ts";
import { parseMedia } from "../../providers/shared/media.ts";
import { restoreExactNumbers } from "../../util/exact-numbers.ts";
import { asArray, asJsonObject, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { DocumentLogFormat, LogMessage, ParsedLog } from "./log-format.ts";
import {
  asText,
  buildCallPart,
  buildOmittedPart,
  buildResultPart,
  buildTextPart,
  withTimestamp,
} from "./log-format.ts";
import { describeShape, UnknownShapeError } from "./unknown-shape.ts";

const TEXT_FIELDS_BY_CONTENT_TYPE = new Map<unknown, readonly string[]>([
  ["code", ["text"]],
  ["execution_output", ["text"]],
  ["system_error", ["text"]],
  ["audio_transcription", ["text"]],
  ["tether_quote", ["title", "url", "text"]],
  ["sonic_webpage", ["title", "url", "text"]],
  ["tether_browsing_display", ["summary", "result"]],
  ["user_editable_context", ["user_profile", "user_instructions"]],
  ["model_editable_context", ["model_set_context"]],
  ["thoughts", []],
  ["reasoning_recap", []],
]);

/** Parses one conversation of a data export. Edits and regenerations make its messages a tree. */
export const chatGpt: DocumentLogFormat = {
  agentName: "ChatGPT",
  matchesRecord: (record) => isJsonObject(record.mapping) && ("current_node" in record || "create_time" in record),
  parseDocument(record): ParsedLog[] {
    const branch = findDisplayedBranch(record).filter((message) => message.content);
    const model = branch.map(({ metadata }) => asText(asJsonObject(metadata).model_slug)).findLast(Boolean);
    const id = asText(record.conversation_id ?? record.id);
    return [{ messages: parseMessages(branch), model, id, title: asText(record.title) }];
  },
};

function findDisplayedBranch({ mapping, current_node: currentId }: JsonObject): JsonObject[] {
  const nodes = new Map(Object.entries(asJsonObject(mapping)).map(([id, node]) => [id, asJsonObject(node)]));
  // `parseExactJson` returns a string for a literal such as `1700000000.0`.
  function getCreateTime(node: JsonObject | undefined): number {
    const time = asJsonObject(node?.message).create_time;
    return Number(typeof time === "string" ? restoreExactNumbers(time) : time) || 0;
  }
  const branch = new Set<JsonObject>();
  let node = nodes.get(asText(currentId));
  node ??= [...nodes.values()].toSorted((a, b) => getCreateTime(a) - getCreateTime(b)).at(-1);
  for (; node && !branch.has(node); node = nodes.get(asText(node.parent))) branch.add(node);
  return [...branch].reverse().map(({ message }) => asJsonObject(message));
}

/** A call is a message whose recipient is a tool. It has no id, and all tool messages that follow are its result. */
function parseMessages(branch: readonly JsonObject[]): LogMessage[] {
  const messages: LogMessage[] = [];
  let openCall: { readonly id: string; readonly output: Part[] } | undefined;

  function closeCall(): void {
    if (openCall) messages.push({ role: "tool", parts: [buildResultPart(openCall.id, openCall.output, false)] });
    openCall = undefined;
  }

  function startCall(name: unknown, input: string, createTime: unknown): Part[] {
    closeCall();
    openCall = { id: `call_${messages.length}`, output: [] };
    // Providers reject the dot in a name such as `web.run`.
    const call = buildCallPart({ id: openCall.id, name: asText(name).replace(/[^\w-]/g, "_"), input });
    messages.push(withTimestamp({ role: "assistant", parts: [call] }, createTime));
    return openCall.output;
  }

  for (const message of branch) {
    const { role, name } = asJsonObject(message.author);
    const { recipient, create_time: createTime } = message;
    const parts = parseContent(message.content);
    if (role === "tool") {
      const output = openCall?.output ?? startCall(name, "", createTime);
      for (const part of parts) if (part.type !== "opaque") output.push(part);
      messages.push({ role, parts: parts.filter(({ type }) => type === "opaque") });
    } else if (role === "assistant" && recipient && recipient !== "all") {
      startCall(recipient, buildResultPart("", parts, false).text, createTime);
    } else if (role === "system" || role === "user" || role === "assistant") {
      closeCall();
      const isContext = asText(asJsonObject(message.content).content_type).endsWith("_editable_context");
      messages.push(withTimestamp({ role: isContext ? "system" : role, parts }, createTime));
    } else
      throw new UnknownShapeError(describeShape("message author", { ...asJsonObject(message.author), type: role }));
  }
  closeCall();
  return messages;
}

function parseContent(value: unknown): Part[] {
  if (typeof value === "string") return [buildTextPart(value)];
  const content = asJsonObject(value);
  const type = content.content_type;
  if (type === "text" || type === "multimodal_text") return asArray(content.parts).flatMap(parseContent);
  if (type === "image_asset_pointer") return [parseMedia({ kind: "image", fileId: content.asset_pointer })];
  const fields = TEXT_FIELDS_BY_CONTENT_TYPE.get(type);
  return fields?.flatMap((field) => (content[field] ? buildTextPart(content[field]) : [])) ?? [buildOmittedPart(type)];
}
