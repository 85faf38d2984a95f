import { type Interruptible, SLICE_LENGTH } from "../util/yield-to-event-loop.ts";

const [QUOTE, BACKSLASH, COMMA, COLON, LETTER_U, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('"\\,:u[]{}');

interface JsonDecoder {
  /** Parses a short value. */
  parseValue(json: string): unknown;
  /** Converts a long string value, as `parseValue` would. */
  reviveString(text: string): unknown;
}

/** The exclusive end of the value at `start`. Undefined if the value is longer than `SLICE_LENGTH`. */
function findShortValueEnd(data: Buffer, start: number): number | undefined {
  let depth = 0;
  let isInString = false;
  for (let index = start; index <= start + SLICE_LENGTH; index++) {
    const byte = data[index];
    if (byte === undefined) return data.length;
    if (byte === QUOTE) isInString = !isInString;
    else if (isInString) index += byte === BACKSLASH ? 1 : 0;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) depth++;
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
    else if (depth === 0 && (byte === COMMA || byte === COLON)) return index;
    if (depth < 0) return index;
  }
  return undefined;
}

/** The end of a slice of a string's contents. It divides neither an escape sequence nor a UTF-8 sequence. */
function findStringSliceEnd(data: Buffer, start: number): number {
  let index = start;
  for (let byte = data[index]; byte !== undefined && byte !== QUOTE; byte = data[index]) {
    if (index >= start + SLICE_LENGTH && (byte & 0xc0) !== 0x80) break;
    index += byte !== BACKSLASH ? 1 : data[index + 1] === LETTER_U ? 6 : 2;
  }
  return index;
}

/** Parses the UTF-8 output of `JSON.stringify`, which has no whitespace. Throws a SyntaxError if `data` is malformed. */
export function* parseJsonInSlices(data: Buffer, { parseValue, reviveString }: JsonDecoder): Interruptible<unknown> {
  let offset = 0;
  let lastYieldOffset = 0;

  function skipByte(expected: number | undefined): void {
    if (data[offset] !== expected) throw new SyntaxError(`The JSON is malformed at byte ${offset}.`);
    offset++;
  }

  function* readString(): Interruptible<string> {
    skipByte(QUOTE);
    let text = "";
    while (offset < data.length && data[offset] !== QUOTE) {
      const start = offset;
      offset = findStringSliceEnd(data, start);
      text += JSON.parse(`"${data.toString("utf8", start, offset)}"`);
      yield;
    }
    skipByte(QUOTE);
    return text;
  }

  function* readContainer(isArray: boolean): Interruptible<unknown> {
    const members: unknown[] = [];
    skipByte(isArray ? OPEN_ARRAY : OPEN_OBJECT);
    do {
      if (members.length > 0) skipByte(COMMA);
      const key = isArray ? undefined : yield* readString();
      if (!isArray) skipByte(COLON);
      const value = yield* readValue();
      members.push(isArray ? value : [key, value]);
    } while (data[offset] === COMMA);
    skipByte(isArray ? CLOSE_ARRAY : CLOSE_OBJECT);
    return isArray ? members : Object.fromEntries(members as [string, unknown][]);
  }

  function* readValue(): Interruptible<unknown> {
    const start = offset;
    const end = findShortValueEnd(data, start);
    if (end === undefined || end - lastYieldOffset > SLICE_LENGTH / 16) {
      lastYieldOffset = start;
      yield;
    }
    if (end !== undefined) {
      offset = end;
      return parseValue(data.toString("utf8", start, end));
    }
    return data[start] === QUOTE ? reviveString(yield* readString()) : yield* readContainer(data[start] === OPEN_ARRAY);
  }

  const root = yield* readValue();
  skipByte(undefined);
  return root;
}
