import { isContainer } from "./json.ts";
import { findInexactLiterals, type NumberLiteral } from "./json-body.ts";

// A number that parsing would change, such as a 64-bit id or `19.90`, is represented as a string with this prefix. Both
// code points are Unicode noncharacters, so no text contains them. The prefix is stored, which lets recall restore the
// number in another process; a `JSON.rawJSON` value or the plain string of `parseWithLiterals` would not.
const PREFIX = "\ufdd0\ufdd1";
/** The quotes are escaped if the JSON is nested in a string, and absent if a digest quotes the value. */
const PREFIXED_NUMBER = new RegExp(`(?<!\\\\)(\\\\*")${PREFIX}([\\d.eE+-]+)\\1|${PREFIX}`, "g");
/** Foldback reads these fields of a request as numbers. */
const TOKEN_LIMIT_KEY = /^(?:max|budget)\w*tokens$/i;

/** `JSON.parse` for values whose serialized form is later passed to `restoreExactNumbers`, which removes the default `prefix`. */
export function parseExactJson(text: string, prefix = PREFIX): unknown {
  const inexactLiterals = new Set(findInexactLiterals(text));
  // A reviver makes parsing about four times slower.
  if (inexactLiterals.size === 0) return JSON.parse(text);
  return JSON.parse(text, (key, value: unknown, context?: { source?: string }) =>
    inexactLiterals.has(context?.source) && !TOKEN_LIMIT_KEY.test(key) ? prefix + context?.source : value,
  );
}

/** Returns a copy of `value` with each of `literals` in the form that `restoreExactNumbers` restores. */
export function markExactNumbers(value: unknown, literals: readonly NumberLiteral[] = []): unknown {
  if (literals.length === 0) return value;
  const copy: unknown = structuredClone(value);
  const getChild = (parent: unknown, key: string): unknown =>
    isContainer(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
  for (const [path, literal] of literals) {
    const container = path.slice(0, -1).reduce(getChild, copy);
    if (isContainer(container)) container[path.at(-1) ?? ""] = PREFIX + literal;
  }
  return copy;
}

export function restoreExactNumbers(json: string): string {
  return json.includes(PREFIX) ? json.replace(PREFIXED_NUMBER, "$2") : json;
}
