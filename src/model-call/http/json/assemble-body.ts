import { isContainer } from "../../../util/json.ts";
import { findNumberLiteral, parseWithLiterals, recordNumberLiteral } from "../../../util/json-body.ts";
import type { ChunkRange } from "./create-chunk-parser.ts";
import { decodeRange, type JsonSource } from "./json-source.ts";

/** Follows the placeholder of several elements. They are valid only in an array, and so is this. */
const EMPTY_PLACEHOLDER = ",[-1]";

/** Replaces each chunk with the placeholder `[index]`. The result is valid JSON if and only if `source` is. */
function buildSkeleton(source: JsonSource, ranges: readonly ChunkRange[]): string {
  let text = "";
  let offset = 0;
  for (const [index, { start, end, chunk }] of ranges.entries()) {
    text += `${decodeRange(source, offset, start)}[${index}]${chunk.values.length > 1 ? EMPTY_PLACEHOLDER : ""}`;
    offset = end;
  }
  return text + decodeRange(source, offset, source.length);
}

function expandPlaceholders(items: readonly unknown[], ranges: readonly ChunkRange[]): unknown[] {
  const groups = items.map((item) => (Array.isArray(item) ? (ranges[item[0]]?.chunk.values ?? []) : [item]));
  // This is several times as fast as `flat` or `push`.
  const expanded: unknown[] = new Array(groups.reduce((count, { length }) => count + length, 0));
  let offset = 0;
  for (const [index, values] of groups.entries()) {
    const literal = findNumberLiteral(Object(items), String(index));
    if (literal) recordNumberLiteral(expanded, String(offset), literal);
    for (const value of values) expanded[offset++] = value;
  }
  return expanded;
}

/** Parses the part of `source` that is outside `ranges`, and inserts their elements. */
export function assembleBody(source: JsonSource, ranges: readonly ChunkRange[]): unknown {
  const body = parseWithLiterals(buildSkeleton(source, ranges));
  if (!isContainer(body)) return body;
  for (const [name, member] of Object.entries(body)) {
    if (Array.isArray(member)) {
      if (member.some(Array.isArray)) body[name] = expandPlaceholders(member, ranges);
    } else if (isContainer(member)) {
      for (const [key, child] of Object.entries(member)) {
        if (Array.isArray(child)) member[key] = ranges[child[0]]?.chunk.values[0];
      }
    }
  }
  return body;
}
