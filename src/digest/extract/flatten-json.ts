import { isJsonObject, type JsonObject } from "../../util/json.ts";
import type { LineKind } from "./classify-line.ts";
import type { RawLine } from "./index-lines.ts";
import { formatInline, isScalar, MAX_INLINE_STRING_LENGTH } from "./json.ts";

type Field = [key: string, value: unknown];

const MAX_DEPTH = 8;
const MAX_ROWS = 400;
const MAX_LINES = 1500;
const MAX_COLUMNS = 16;
const MAX_LINE_LENGTH = 160;

const isLongText = (value: unknown): value is string =>
  typeof value === "string" && (value.length > MAX_INLINE_STRING_LENGTH || value.includes("\n"));

/** Whether `value` is a short scalar, or an array or object of at most 40 short scalars. */
const fitsInline = (value: unknown): boolean =>
  isScalar(value)
    ? !isLongText(value)
    : Object.values(value as object).every((item, index) => index < 40 && isScalar(item) && !isLongText(item));

const formatColumn = ([key, value]: Field): string =>
  isJsonObject(value) ? `${formatInline(key)} ${formatInline(Object.keys(value))}` : formatInline(key);

function formatCell([, value]: Field): string {
  const cell = formatInline(isJsonObject(value) ? Object.values(value) : value);
  return typeof value === "string" && cell.includes(", ") ? `"${cell}"` : cell;
}

/** Formats records that have the same fields as a header and rows. Constant columns appear only in the header. */
function formatTable(records: readonly JsonObject[]): string[] | undefined {
  const rows = records.map((record) => Object.entries(record));
  const [firstRow = []] = rows;
  const columns = firstRow.map(formatColumn);
  const matchesColumns = (row: Field[]): boolean =>
    row.length === columns.length &&
    row.every((field, index) => fitsInline(field[1]) && formatColumn(field) === columns[index]);
  if (rows.length < 2 || columns.length > MAX_COLUMNS || !rows.every(matchesColumns)) return undefined;
  const cells = rows.map((row) => row.map(formatCell));
  const isVarying = columns.map((_, index) => index === 0 || cells.some((row) => row[index] !== cells[0]?.[index]));
  const constants = formatInline(Object.fromEntries(firstRow.filter((_, index) => !isVarying[index]))).slice(1, -1);
  const formatRow = (row: readonly string[]): string => row.filter((_, index) => isVarying[index]).join(", ");
  return [`(${formatRow(columns)})${constants && `, each with ${constants}`}:`, ...cells.map(formatRow)];
}

/** Formats `fields` as lines that wrap at `MAX_LINE_LENGTH`. */
function formatFields(fields: readonly Field[]): string[] {
  const lines: string[] = [];
  for (const [key, value] of fields) {
    const field = `${formatInline(key)}: ${formatInline(value)}`;
    const fitsLastLine = (lines.at(-1)?.length ?? MAX_LINE_LENGTH) + field.length <= MAX_LINE_LENGTH;
    lines.push(fitsLastLine ? `${lines.pop()}, ${field}` : field);
  }
  return lines;
}

/** Converts `data` to self-contained lines, each with its path. `appendText` handles long or multiline strings. */
export function flattenJson(data: unknown, appendText: (text: string, output: RawLine[]) => void): RawLine[] {
  const output: RawLine[] = [];
  let isTruncated = false;
  /** The first line names the record or the columns, so it is the parent of the others. */
  function appendGroup(path: string, [firstLine, ...otherLines]: readonly string[], kind: LineKind = "record"): void {
    if (firstLine === undefined) return;
    const index = output.push({ text: `${path} ${firstLine}`.trim(), kind }) - 1;
    const parentIndex = path || kind === "header" ? index : undefined;
    for (const text of otherLines) output.push({ text, kind: "record", parentIndex });
  }

  function visitValue(value: unknown, path: string, depth: number): void {
    isTruncated ||= output.length > MAX_LINES;
    if (output.length > MAX_LINES) return;
    if (isLongText(value)) {
      if (path) appendGroup("", [`${path}:`], "location");
      appendText(value, output);
    } else if (isScalar(value) || depth > MAX_DEPTH || (Array.isArray(value) && fitsInline(value))) {
      appendGroup(path && `${path}:`, [formatInline(value)]);
    } else if (Array.isArray(value)) {
      isTruncated ||= value.length > MAX_ROWS;
      const items = value.slice(0, MAX_ROWS);
      const table = items.every(isJsonObject) ? formatTable(items) : undefined;
      if (table) appendGroup(path, table, "header");
      else for (const [index, item] of items.entries()) visitValue(item, `${path}[${index}]`, depth + 1);
    } else {
      isTruncated ||= Object.keys(value as object).length > MAX_ROWS;
      const fields = Object.entries(value as object).slice(0, MAX_ROWS);
      appendGroup(path, formatFields(fields.filter(([, item]) => fitsInline(item))));
      for (const [key, item] of fields) {
        if (!fitsInline(item)) visitValue(item, `${path && `${path}.`}${formatInline(key)}`, depth + 1);
      }
    }
  }

  visitValue(data, "", 0);
  if (isTruncated) output.push({ text: "…", kind: "filler" });
  return output;
}
