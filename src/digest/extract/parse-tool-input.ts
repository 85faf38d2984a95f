import type { CallPart } from "../../messages/message.ts";
import { isJsonObject, type JsonObject } from "../../util/json.ts";
import type { CountTokens } from "../digest-input.ts";
import { getArgumentText, NEW_TEXT_KEY, OLD_TEXT_KEY, parseArguments } from "./call-arguments.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import { flattenJson } from "./flatten-json.ts";
import { findIdentifiers, hashLine } from "./identifiers.ts";
import { type IndexedText, indexLines, type RawLine } from "./index-lines.ts";
import { findPatch, parsePatchEdits, type TextEdit } from "./patches.ts";
import { appendLines, MAX_TEXT_LENGTH } from "./split-output.ts";
import { splitLines, truncateMiddle } from "./text.ts";

/** The content of a call's arguments. */
export interface ToolInput {
  /** The text written to a file, or the part of a script that the target omits. */
  readonly body: IndexedText;
  readonly otherArguments: IndexedText;
  /** The hashes of the lines that the call removed from a file. */
  readonly removedLineHashes: readonly number[];
  /** The replaced text, if it may be only a part of a line. */
  readonly removedFragments: readonly string[];
  readonly targetIdentifiers: readonly number[];
}

const MAX_EDITS = 100;
const MAX_FRAGMENTS = 4;

function parseReplacement(args: JsonObject): TextEdit {
  const findText = (pattern: RegExp): string =>
    getArgumentText(Object.entries(args).find(([key, value]) => pattern.test(key) && typeof value === "string")?.[1]);
  const keepsOldText = /append|prepend/.test(getArgumentText(args.operation));
  return {
    oldText: keepsOldText ? "" : findText(OLD_TEXT_KEY),
    newText: findText(NEW_TEXT_KEY) || getArgumentText(args.diff),
  };
}

function parseEdits(args: JsonObject, { kind, target, targetKey }: ToolCallDescription): TextEdit[] {
  if (kind === "shell") {
    const script = getArgumentText(args[targetKey ?? ""]).trim();
    return [{ oldText: "", newText: script.startsWith(target) ? script.slice(target.length) : script }];
  }
  if (kind !== "update") return [];
  const patch = findPatch(args);
  if (patch) return parsePatchEdits(truncateMiddle(patch, MAX_TEXT_LENGTH));
  return (Array.isArray(args.edits) ? args.edits.slice(0, MAX_EDITS).filter(isJsonObject) : [args]).map(
    parseReplacement,
  );
}

/** The arguments that are in neither the target nor the body. */
function flattenOtherArguments(args: JsonObject, { kind, target, targetKey }: ToolCallDescription): RawLine[] {
  if (!targetKey && kind === "other" && !target.includes("…")) return [];
  const isBody = (key: string, value: unknown): boolean =>
    typeof value === "object" ||
    OLD_TEXT_KEY.test(key) ||
    NEW_TEXT_KEY.test(key) ||
    getArgumentText(value).includes("\n");
  const otherArguments = Object.entries(args).filter(
    ([key, value]) =>
      key !== targetKey &&
      (value !== false || kind === "other") &&
      !/^(?:workdir|cwd)$/.test(key) &&
      !(kind === "search" && key === "path") &&
      !(kind === "update" && isBody(key, value)),
  );
  return flattenJson(Object.fromEntries(otherArguments), (text, lines) => appendLines(text, lines, { isFile: true }));
}

/** Appends the new text of an edit. A context line is included only with a line that the edit added. */
function appendEdit({ oldText, newText }: TextEdit, rawLines: RawLine[], rootIndex: number | undefined): void {
  const startIndex = rawLines.length;
  appendLines(newText, rawLines, { isFile: true, rootIndex });
  const oldLineHashes = new Set(splitLines(oldText.slice(0, MAX_TEXT_LENGTH)).map(hashLine));
  const lines = rawLines.slice(startIndex);
  const isContext = ({ text }: RawLine): boolean => oldText !== "" && oldLineHashes.has(hashLine(text));
  const addedOffset = lines.findIndex((line) => line.kind !== "filler" && !isContext(line));
  for (const [offset, line] of lines.entries()) {
    const followsGap = line.followsGap === true || (offset === 0 && startIndex > 0 && rootIndex !== startIndex - 1);
    // The added line's own parent cannot depend on it.
    const isAncestor = offset < addedOffset && (lines[addedOffset]?.parentIndex ?? -1) >= startIndex + offset;
    const parentIndex =
      isContext(line) && addedOffset >= 0 && !isAncestor ? startIndex + addedOffset : line.parentIndex;
    rawLines[startIndex + offset] = { ...line, followsGap, parentIndex, isContext: isContext(line) };
  }
}

/** The first and the last line of a replaced text, unless the replacement contains them. */
function findRemovedFragments({ oldText, newText }: TextEdit): string[] {
  const lines = oldText.slice(0, MAX_TEXT_LENGTH).trim().split("\n");
  const fragments = new Set([lines[0] ?? "", lines.at(-1) ?? ""].map((line) => line.trim()));
  return [...fragments].filter(
    (fragment) => fragment.length >= (lines.length === 1 ? 3 : 16) && !newText.includes(fragment),
  );
}

export function parseToolInput(call: CallPart, description: ToolCallDescription, countTokens: CountTokens): ToolInput {
  const args = parseArguments(call);
  const edits = parseEdits(args, description);
  const rawLines: RawLine[] = [];
  let headerIndex: number | undefined;
  for (const edit of edits) {
    if (edit.fileHeader) headerIndex = rawLines.push({ text: edit.fileHeader, kind: "location" }) - 1;
    appendEdit(edit, rawLines, description.path ? undefined : headerIndex);
  }
  const body = indexLines(rawLines, countTokens, { collectMentions: true });
  const newLineHashes = new Set(body.lines.map(({ hash }) => hash));
  const oldLines = edits.flatMap(({ oldText }) =>
    oldText ? splitLines(truncateMiddle(oldText, MAX_TEXT_LENGTH)) : [],
  );
  return {
    body,
    otherArguments: indexLines(flattenOtherArguments(args, description), countTokens),
    removedLineHashes: oldLines.map(hashLine).filter((hash) => !newLineHashes.has(hash)),
    removedFragments: edits.flatMap(findRemovedFragments).slice(0, MAX_FRAGMENTS),
    targetIdentifiers: findIdentifiers(description.target),
  };
}
