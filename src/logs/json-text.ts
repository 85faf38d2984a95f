import { printParseErrorCode, visit } from "jsonc-parser";
import { InputError } from "../util/errors.ts";

export type JsonParser = (text: string) => unknown;

/** Far above the depth of a real conversation, and far below the depth at which serialization overflows the stack. */
const MAX_DEPTH = 500;
const DEPTH_ERROR_MESSAGE = `The JSON exceeds the nesting limit of ${MAX_DEPTH} levels.`;

/** Returns undefined when `text` is not exactly one JSON value. */
export function tryParseJson(text: string, parse: JsonParser): unknown {
  try {
    const value = parse(text);
    checkDepth(value, 0);
    return value;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error instanceof RangeError ? new InputError(DEPTH_ERROR_MESSAGE) : error;
  }
}

function checkDepth(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth >= MAX_DEPTH) throw new InputError(DEPTH_ERROR_MESSAGE);
  for (const child of Object.values(value)) checkDepth(child, depth + 1);
}

/** Gives the cause, line and column. `JSON.parse` reports no position for an unexpected token or end of input. */
export function describeSyntaxError(text: string, firstLineNumber: number): string {
  try {
    visit(
      text.trimEnd(),
      {
        onError(code, offset, length, line, column): never {
          const name = printParseErrorCode(code);
          const isIncomplete = name !== "InvalidSymbol" && (length === 0 || name === "UnexpectedEndOfString");
          const isTruncated = isIncomplete && text.slice(offset + length).trim() === "";
          const hasTrailingComma = /[\]}]/.test(text[offset] ?? "") && text.slice(0, offset).trimEnd().endsWith(",");
          const description = hasTrailingComma
            ? "remove the comma before this bracket"
            : name.replace(/\B[A-Z]/g, " $&").toLowerCase();
          const cause = isTruncated ? "it is truncated" : description;
          throw new SyntaxError(`Malformed JSON at line ${firstLineNumber + line}, column ${column + 1}: ${cause}.`);
        },
      },
      { disallowComments: true },
    );
  } catch (error) {
    return error instanceof SyntaxError ? error.message : DEPTH_ERROR_MESSAGE;
  }
  return `Malformed JSON at line ${firstLineNumber}.`;
}

/** Parses the consecutive objects and arrays at the start of `text`. `endOffset` is the start of the remainder. */
export function parseLeadingValues(text: string, parse: JsonParser): { values: unknown[]; endOffset: number } {
  const values: unknown[] = [];
  const openingBracket = /\s*[{[]/y;
  let endOffset = 0;
  while (openingBracket.test(text)) {
    const startOffset = openingBracket.lastIndex - 1;
    const closingOffset = findMatchingBracket(text, startOffset, 1);
    if (closingOffset === undefined) break;
    const value = tryParseJson(text.slice(startOffset, closingOffset + 1), parse);
    if (value === undefined) break;
    values.push(value);
    endOffset = closingOffset + 1;
    openingBracket.lastIndex = endOffset;
  }
  return { values, endOffset };
}

/** Parses the complete object at the end of `line`: a record that was appended to a truncated record. */
export function parseTrailingObject(line: string, parse: JsonParser): unknown {
  const text = line.trimEnd();
  const startOffset = text.endsWith("}") ? findMatchingBracket(text, text.length - 1, -1) : undefined;
  // After `:`, `,` or `[`, the object is nested in the truncated record.
  if (startOffset === undefined || /[:,[]$/.test(text.slice(0, startOffset).trimEnd())) return undefined;
  return tryParseJson(text.slice(startOffset), parse);
}

function findMatchingBracket(text: string, startOffset: number, direction: 1 | -1): number | undefined {
  let depth = 0;
  let isInString = false;
  for (let offset = startOffset; offset >= 0 && offset < text.length; offset += direction) {
    const character = text[offset];
    if (character === '"' && !isEscaped(text, offset)) isInString = !isInString;
    if (isInString) continue;
    if (character === "{" || character === "[") depth++;
    if (character === "}" || character === "]") depth--;
    if (depth === 0) return offset;
  }
  return undefined;
}

function isEscaped(text: string, offset: number): boolean {
  let backslashCount = 0;
  while (text[offset - backslashCount - 1] === "\\") backslashCount++;
  return backslashCount % 2 === 1;
}
