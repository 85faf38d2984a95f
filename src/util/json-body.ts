import { isContainer } from "./json.ts";

/**
 * A number that a double cannot represent. Digests and stores serialize it as a string of its digits, so it becomes a
 * `JSON.rawJSON` value only in `stringifyExactJson`.
 */
class ExactNumber {
  readonly literal: string;

  constructor(literal: string) {
    this.literal = literal;
  }

  toJSON(): string {
    return this.literal;
  }
}

type Container = Record<string, unknown>;

/** JSON as a string or as UTF-8 bytes. */
export type JsonText = string | Uint8Array<ArrayBuffer>;

export interface JsonBody {
  readonly value: unknown;
  /** Serializes a request derived from `value`, with the source text of its numbers. */
  serializeRequest(request: unknown): Promise<JsonText>;
}

/** The literals that a double represents but prints differently, such as `19.90`, by their container and key. */
const literalsByContainer = new WeakMap<object, Map<string, string>>();
const CANDIDATE_NUMBER = /[:,[]\s*(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)(?=\s*[,}\]])/gi;

/** Finds every number literal in the arrays and objects of `json` that serialization would change, and some in its strings. */
export function findInexactLiterals(json: string): IteratorObject<string | undefined> {
  const literals = json.matchAll(CANDIDATE_NUMBER).map(([, literal]) => literal);
  return literals.filter((literal) => String(Number(literal)) !== literal);
}

function containsNumber(value: unknown): boolean {
  if (!isContainer(value)) return typeof value === "number";
  if (Array.isArray(value)) return value.some(containsNumber);
  for (const key in value) if (containsNumber(value[key])) return true;
  return false;
}

/** `JSON.parse` that records the source text of each number that serialization would change. */
export function parseWithLiterals(text: string): unknown {
  const parsed: unknown = JSON.parse(text);
  // A reviver makes parsing about four times slower.
  if (!containsNumber(parsed) || findInexactLiterals(text).next().done) return parsed;
  return JSON.parse(text, function (this: Container, key, value: unknown, context?: { source?: string }) {
    if (typeof value !== "number" || !context?.source || context.source === String(value)) return value;
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return new ExactNumber(context.source);
    recordNumberLiteral(this, key, context.source);
    return value;
  });
}

export function recordNumberLiteral(container: object, key: string, literal: string): void {
  literalsByContainer.getOrInsertComputed(container, () => new Map()).set(key, literal);
}

/** The source text of `container[key]`, if it is a number from `parseWithLiterals` that serialization would change. */
export function findNumberLiteral(container: Container, key: string | number): string | undefined {
  const value = container[key];
  if (value instanceof ExactNumber) return value.literal;
  const literal = typeof value === "number" ? literalsByContainer.get(container)?.get(String(key)) : undefined;
  return Number(literal) === value ? literal : undefined;
}

/** The path of a number in a message, and its source text. */
export type NumberLiteral = [path: string[], literal: string];

/** Lists the numbers in `value` that came from `parseWithLiterals` and that serialization would change. */
export function listNumberLiterals(root: unknown): NumberLiteral[] {
  const literals: NumberLiteral[] = [];
  const path: (string | number)[] = [];
  function visitValue(value: unknown): void {
    if (!isContainer(value)) return;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const literal = findNumberLiteral(value, key);
      path.push(key);
      if (literal === undefined) visitValue(value[key]);
      else literals.push([path.map(String), literal]);
      path.pop();
    }
  }
  visitValue(root);
  return literals;
}

export function stringifyExactJson(request: unknown): string {
  return JSON.stringify(request, function (this: Container, key, value: unknown) {
    const literal = findNumberLiteral(this, key);
    return literal === undefined ? value : JSON.rawJSON(literal);
  });
}
