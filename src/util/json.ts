import { InputError } from "./errors.ts";

export type JsonObject = Readonly<Record<string, unknown>>;

const EMPTY_OBJECT: JsonObject = {};
const EMPTY_ARRAY: readonly never[] = [];

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether `value` is an array or an object with fields. Bytes, URLs and dates are leaf values. */
export function isContainer(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  if (value.constructor === Object) return true;
  return !(ArrayBuffer.isView(value) || value instanceof ArrayBuffer || value instanceof URL || value instanceof Date);
}

/** Returns `items` without the unused capacity that `push`, `filter` and spreading leave: 16 slots or more. */
export function trimCapacity<Item>(items: readonly Item[]): readonly Item[] {
  return items.length === 0 ? EMPTY_ARRAY : items.slice();
}

// The `as` functions read optional fields: a value of another type is treated as absent.

export function asJsonObject(value: unknown): JsonObject {
  return isJsonObject(value) ? value : EMPTY_OBJECT;
}

export function asArray(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : EMPTY_ARRAY;
}

export function asObjects(value: unknown): JsonObject[] {
  // `filter` is several times slower on a frozen array.
  const objects: JsonObject[] = [];
  for (const item of asArray(value)) if (isJsonObject(item)) objects.push(item);
  return objects;
}

export function asString(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function asCount(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}

// The `require` functions read required fields, and throw an InputError that names `path`.

export function requireObject(path: string, value: unknown): JsonObject {
  if (isJsonObject(value)) return value;
  throw createMismatchError(path, "an object", value);
}

export function requireArray(path: string, value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  throw createMismatchError(path, "an array", value);
}

export function requireString(path: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw createMismatchError(path, "a string", value);
}

export function requireChoice<Choice>(path: string, value: unknown, choices: ReadonlyMap<unknown, Choice>): Choice {
  const choice = choices.get(value);
  if (choice !== undefined) return choice;
  throw createMismatchError(path, `one of ${[...choices.keys()].filter(Boolean).join(", ")}`, value);
}

export function createMismatchError(path: string, expected: string, value: unknown): InputError {
  return new InputError(`${path} must be ${expected}, but is ${describeValue(value)}.`);
}

function describeValue(value: unknown): string {
  if (value === undefined) return "missing";
  if (value === null) return "null";
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === "object") return Array.isArray(value) ? "an array" : "an object";
  return `a ${typeof value}`;
}

/** Parses each object of `array`. An InputError is prefixed with the object's path. */
export function parseEachObject<Item>(
  path: string,
  array: readonly unknown[],
  parseObject: (item: JsonObject) => readonly Item[],
): Item[] {
  const items: Item[] = [];
  for (const [index, entry] of array.entries()) {
    if (!isJsonObject(entry)) throw createMismatchError(`${path}[${index}]`, "an object", entry);
    try {
      for (const item of parseObject(entry)) items.push(item);
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${path}[${index}].${error.message}`) : error;
    }
  }
  return items.slice();
}

export function stringifyField(
  path: string,
  value: unknown,
  replacer?: (key: string, value: unknown) => unknown,
): string {
  try {
    return JSON.stringify(value, replacer) ?? "";
  } catch (cause) {
    throw new InputError(
      `${path} cannot be serialized as JSON: it is circular, too deeply nested or contains a BigInt.`,
      {
        cause,
      },
    );
  }
}

/** Returns a string unchanged, and serializes any other value as JSON. */
export function getFieldText(path: string, value: unknown): string {
  return typeof value === "string" ? value : stringifyField(path, value);
}

/** Returns undefined if `text` is not valid JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Returns `object` itself if it has none of `fields`. */
export function omitFields(object: JsonObject, fields: readonly string[]): JsonObject {
  if (!fields.some((field) => field in object)) return object;
  return Object.fromEntries(Object.entries(object).filter(([field]) => !fields.includes(field)));
}

export function pickFields(object: JsonObject, fields: readonly string[]): JsonObject {
  return Object.fromEntries(fields.filter((field) => field in object).map((field) => [field, object[field]]));
}

/** Returns `object` itself if `field` already equals `value`. */
export function withField(object: JsonObject, field: string, value: unknown): JsonObject {
  return object[field] === value ? object : { ...object, [field]: value };
}

/** Replaces the value at a field path, if one exists. An undefined `value` removes the field. */
export function updateAtPath(object: JsonObject, [field, ...rest]: readonly string[], value: unknown): JsonObject {
  if (field === undefined || object[field] == null) return object;
  if (rest.length === 0) return value === undefined ? omitFields(object, [field]) : withField(object, field, value);
  const child = object[field];
  return isJsonObject(child) ? withField(object, field, updateAtPath(child, rest, value)) : object;
}

/** Maps the objects of `array` and omits undefined results. Returns `array` itself if no element changes. */
export function mapObjects(array: unknown, mapObject: (item: JsonObject) => JsonObject | undefined): unknown {
  if (!Array.isArray(array)) return array;
  const mapped = array.map((item) => (isJsonObject(item) ? mapObject(item) : item));
  return mapped.every((item, index) => item === array[index]) ? array : mapped.filter((item) => item !== undefined);
}
