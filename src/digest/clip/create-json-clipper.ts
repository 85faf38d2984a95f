import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import type { Clipper } from "./create-line-clipper.ts";
import { MAX_DEPTH } from "./is-valid-json.ts";
import { splitField, splitJsonContainer } from "./split-json-container.ts";

interface Container {
  readonly members: readonly string[];
  /** The indexes of the members that report a failure. */
  readonly failureIndexes: readonly number[];
}

const MEMBERS_PER_SLICE = 500;
/** Enough characters for an id or a record's first fields. */
const MIN_VALUE_LENGTH = 60;
const MIN_FIELD_COUNT = 8;
/** If each item of an array can have this length, all are shortened and none is omitted. */
const RECORD_LENGTH = 600;
const MAX_FAILURE_COUNT = 1000;
const FAILURE =
  /\b(?:error|fail(?:ed|ure)?|fatal|exception|denied|critical)\b(?!"\s{0,4}:\s{0,4}(?:null|false|0\b|""|\[\]|\{\}))/i;

function* parseContainer(json: string): Interruptible<Container> {
  const members = yield* splitJsonContainer(json);
  const failureIndexes: number[] = [];
  for (let index = 0; index < members.length && failureIndexes.length < MAX_FAILURE_COUNT; index++) {
    if (FAILURE.test(members[index] as string)) failureIndexes.push(index);
    if (index % MEMBERS_PER_SLICE === 0) yield;
  }
  return { members, failureIndexes };
}

/** Yields each index once, in retention order: the first, the last, the failures, then the others. */
function* iterateByPriority({ members, failureIndexes }: Container): Generator<number> {
  const priorityIndexes = new Set([0, members.length - 1, ...failureIndexes]);
  yield* priorityIndexes;
  yield* members.keys().filter((index) => !priorityIndexes.has(index));
}

/**
 * Clips the valid JSON container `source` to valid JSON with the same structure. Omitted items are replaced by a string
 * that counts them. It copies source text, because parsing would change numbers and the order of integer keys.
 */
export function createJsonClipper(
  source: string,
  createStringClipper: (text: string) => Interruptible<Clipper>,
): Clipper {
  const containerCache = new Map<string, Container>();
  const stringClipperCache = new Map<string, Clipper>();

  function* clipString(json: string, maxLength: number): Interruptible<string> {
    if (json.length <= maxLength + 2) return json;
    const clipToLength = stringClipperCache.get(json) ?? (yield* createStringClipper(JSON.parse(json)));
    stringClipperCache.set(json, clipToLength);
    return JSON.stringify((yield* clipToLength(maxLength)).toWellFormed() || "…");
  }

  function* clipArray(container: Container, maxLength: number, depth: number): Interruptible<string> {
    const { members } = container;
    const shareLength = maxLength / members.length;
    const keepsAllItems = shareLength >= RECORD_LENGTH;
    const maxItemLength = Math.max(shareLength, Math.min(maxLength / 2, RECORD_LENGTH));
    const keptItems = new Map<number, string>();
    let remainingLength = maxLength;
    for (const index of iterateByPriority(container)) {
      const item = yield* clipValue(members[index] ?? "", maxItemLength, depth + 1);
      remainingLength -= item.length + 1;
      if (!keepsAllItems && remainingLength < 0 && keptItems.size > 0) break;
      keptItems.set(index, item);
    }
    const renderGap = (itemCount: number): string[] => (itemCount > 0 ? [`"… ${itemCount} more"`] : []);
    const indexes = [...keptItems.keys()].sort((a, b) => a - b);
    const parts = indexes.flatMap((index, position) => [
      ...renderGap(index - (indexes[position - 1] ?? -1) - 1),
      keptItems.get(index),
    ]);
    return `[${[...parts, ...renderGap(members.length - 1 - (indexes.at(-1) ?? 0))]}]`;
  }

  function* clipObject(container: Container, maxLength: number, depth: number): Interruptible<string> {
    const { members } = container;
    const isShort = (value: string): boolean => value.length <= MIN_VALUE_LENGTH;
    const minFieldCount = maxLength < MIN_VALUE_LENGTH ? 1 : MIN_FIELD_COUNT;
    const fields: { index: number; key: string; value: string }[] = [];
    let minLength = 0;
    for (const index of iterateByPriority(container)) {
      const { key, value } = splitField(members[index] ?? "");
      minLength += key.length + 2 + Math.min(value.length, MIN_VALUE_LENGTH);
      if (minLength > maxLength && fields.length >= minFieldCount) break;
      if (key.length <= Math.max(maxLength, RECORD_LENGTH)) fields.push({ index, key, value });
    }
    // The shortest values come first, so that the longer ones receive the length that they leave.
    fields.sort((a, b) => a.value.length - b.value.length);
    let remainingLength = fields.reduce((length, { key }) => length - key.length - 2, maxLength);
    const parts: { index: number; text: string }[] = [];
    for (const [position, { index, key, value }] of fields.entries()) {
      const valueLength = isShort(value) ? MIN_VALUE_LENGTH * 2 : remainingLength / (fields.length - position);
      const text = yield* clipValue(value, valueLength, depth + 1);
      remainingLength -= text.length;
      parts.push({ index, text: `${key}:${text}` });
    }
    const texts = parts.sort((a, b) => a.index - b.index).map(({ text }) => text);
    if (fields.length < members.length) texts.push(`"…":"${members.length - fields.length} more"`);
    return `{${texts}}`;
  }

  function* clipValue(json: string, maxLength: number, depth: number): Interruptible<string> {
    if (json[0] === '"') return yield* clipString(json, Math.max(MIN_VALUE_LENGTH, maxLength));
    if (json[0] !== "{" && json[0] !== "[") return json.length > Math.max(maxLength, RECORD_LENGTH) ? '"…"' : json;
    if (json.length <= maxLength && !json.includes("\n")) return json;
    if (depth > MAX_DEPTH || (depth > 0 && maxLength < MIN_VALUE_LENGTH / 4)) return '"…"';
    const container = containerCache.get(json) ?? (yield* parseContainer(json));
    containerCache.set(json, container);
    if (container.members.length === 0) return json[0] === "[" ? "[]" : "{}";
    return yield* (json[0] === "[" ? clipArray : clipObject)(container, maxLength, depth);
  }

  return (maxLength) => clipValue(source, maxLength, 0);
}
