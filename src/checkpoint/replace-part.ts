import type { Format } from "../providers/format.ts";
import { isContainer } from "../util/json.ts";

/** Replaces the text, or a call's arguments, at `partIndex` of the parsed message. An empty `text` removes the block. */
export interface PartEdit {
  readonly kind: "replacePart";
  readonly partIndex: number;
  readonly text: string;
}

/** Compares only the first key of `json`, so that the containers around a large value are not serialized. */
function maySerializeAs(container: object, json: string): boolean {
  if (Array.isArray(container)) return json.startsWith("[");
  const firstKey = /^\{"([^"\\]{0,200})"/.exec(json)?.[1];
  return firstKey === undefined ? json.startsWith("{") : Object.hasOwn(container, firstKey);
}

/** Copies `value` with each string or JSON container that equals `oldText` replaced. Prototypes are preserved. */
function replaceValue(value: unknown, oldText: string, newText: string): unknown {
  if (!isContainer(value)) return value === oldText ? newText : value;
  if (maySerializeAs(value, oldText) && JSON.stringify(value) === oldText) return JSON.parse(newText);
  if (Array.isArray(value)) {
    const isRemoved = (item: unknown): boolean =>
      newText === "" && (isContainer(item) ? Object.values(item) : [item]).includes(oldText);
    return value.filter((item) => !isRemoved(item)).map((item) => replaceValue(item, oldText, newText));
  }
  const entries = Object.entries(value).map(([key, field]) => [key, replaceValue(field, oldText, newText)]);
  return Object.setPrototypeOf(Object.fromEntries(entries), Object.getPrototypeOf(value));
}

/** Finds the part by its value, and so applies to any format. */
export function replacePart(native: unknown, { partIndex, text }: PartEdit, format: Format): unknown {
  const part = format.parseMessage(native).parts[partIndex];
  if (part?.type !== "call" && part?.type !== "text") return native;
  return replaceValue(native, part.type === "call" ? part.arguments : part.text, text);
}
