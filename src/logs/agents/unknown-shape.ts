import { InputError } from "../../util/errors.ts";
import { asJsonObject, type JsonObject } from "../../util/json.ts";

/** Content that a parser cannot read. Unlike a malformed record it is not skipped: the file is another agent's log. */
export class UnknownShapeError extends InputError {}

const MAX_LISTED_FIELDS = 8;
const CONTENT_TYPE =
  /^(?:message|user|assistant|(?:tool|function)[_-]?(?:call|use|result|response)(?:_output|_result)?)$/i;

/** Files that are recognizable, but that no parser reads. */
const UNSUPPORTED_FILES: Readonly<Record<string, (record: JsonObject) => boolean>> = {
  "an export of claude.ai": (record) => "chat_messages" in record && "uuid" in record,
  "Cline's ui_messages.json, whose messages are in api_conversation_history.json": (record) =>
    "ts" in record && (record.type === "say" || record.type === "ask"),
};

export function findUnsupportedFileName(record: JsonObject): string | undefined {
  return Object.entries(UNSUPPORTED_FILES).find(([, matchesRecord]) => matchesRecord(record))?.[0];
}

/** Names the type and the fields of `value`, without its content. */
export function describeShape(noun: string, value: JsonObject): string {
  const formatName = (name: string): string => JSON.stringify(name.slice(0, 40));
  const typeName = value.type ?? value.kind;
  const type = typeof typeName === "string" ? ` of type ${formatName(typeName)}` : "";
  return `a ${noun}${type} with the fields ${Object.keys(value).slice(0, MAX_LISTED_FIELDS).map(formatName).join(", ")}`;
}

/** Throws if a record that a parser would ignore is a message, a tool call or a tool result. */
export function checkIgnoredRecord(record: JsonObject): void {
  if (CONTENT_TYPE.test(String(record.type)) || "role" in record || "role" in asJsonObject(record.message)) {
    throw new UnknownShapeError(describeShape("record", record));
  }
}
