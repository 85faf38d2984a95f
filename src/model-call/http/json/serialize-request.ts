import { isContainer } from "../../../util/json.ts";
import { findNumberLiteral, stringifyExactJson } from "../../../util/json-body.ts";
import type { Interruptible } from "../../../util/yield-to-event-loop.ts";
import { type ChunkRange, getElementSource } from "./create-chunk-parser.ts";
import type { JsonSource } from "./json-source.ts";

/** The depth of the members of `request` that contain elements. */
const MEMBER_DEPTH = 1;

/** Maps the elements that `request` has to their source. Every element is frozen. */
function* findElementSources(request: unknown, ranges: readonly ChunkRange[]): Interruptible<Map<unknown, JsonSource>> {
  const sources = new Map<unknown, JsonSource>();
  const sentValues = new Set<unknown>();
  for (const member of Object.values(Object(request)).filter(isContainer)) {
    for (const value of Object.values(member)) {
      if (isContainer(value) && Object.isFrozen(value)) sentValues.add(value);
      yield;
    }
  }
  // A fold keeps the start and the end of a history, so the search alternates between them.
  for (let step = 0; step < ranges.length && sources.size < sentValues.size; step++) {
    const { chunk } = ranges.at(step % 2 === 0 ? step / 2 : -(step + 1) / 2) as ChunkRange;
    chunk.values.forEach((value, index) => {
      if (sentValues.has(value)) sources.set(value, getElementSource(chunk, index));
    });
    yield;
  }
  return sources;
}

/** A copy of a container, such as `{ ...body, messages }`, has the literals of the numbers that it shares with `original`. */
function findLiteral(container: Record<string, unknown>, original: unknown, key: string): string | undefined {
  const isShared = isContainer(original) && Object.is(original[key], container[key]);
  return findNumberLiteral(isShared ? original : container, key);
}

/**
 * Returns the JSON of `request`, which is derived from `body`, in pieces. An element of `body` is copied from its source,
 * and every other number of `body` keeps its literal.
 */
export function* serializeRequest(
  request: unknown,
  { body, ranges }: { readonly body: unknown; readonly ranges: readonly ChunkRange[] },
): Interruptible<JsonSource[]> {
  const sources = yield* findElementSources(request, ranges);
  const pieces: JsonSource[] = [];
  let text = "";

  function* appendContainer(container: Record<string, unknown>, original: unknown, depth: number): Interruptible<void> {
    const isArray = Array.isArray(container);
    let separator = "";
    text += isArray ? "[" : "{";
    for (const key of isArray ? container.keys().map(String) : Object.keys(container)) {
      const value = container[key];
      if (value === undefined && !isArray) continue;
      text += isArray ? separator : `${separator}${JSON.stringify(key)}:`;
      separator = ",";
      const source = sources.get(value) ?? findLiteral(container, original, key);
      if (typeof source === "string") text += source;
      else if (source) {
        pieces.push(text, source);
        text = "";
      } else if (depth < MEMBER_DEPTH && isContainer(value)) {
        yield* appendContainer(value, Object(original)[key], depth + 1);
      } else text += stringifyExactJson(value ?? null);
      yield;
    }
    text += isArray ? "]" : "}";
  }

  if (!isContainer(request)) return [stringifyExactJson(request)];
  yield* appendContainer(request, body, 0);
  return [...pieces, text];
}
