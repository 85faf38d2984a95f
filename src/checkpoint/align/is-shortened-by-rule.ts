import { isClearedResult } from "../../history/is-cleared-result.ts";
import type { ResultPart } from "../../messages/message.ts";
import { addsExplicitMarker, addsRedactionMarker } from "./redaction-markers.ts";

/** A result of the client's history that a checkpoint also knows. */
export interface ComparedResult {
  readonly messageIndex: number;
  readonly result: ResultPart;
  readonly toolName: string | undefined;
  readonly length: number;
  /** Present if the client changed it. Only a folded result has its previous content stored. */
  readonly previous?: { readonly length: number; readonly result: ResultPart | undefined };
}

const MAX_MARKER_CHARS = 400;
/** A change is clearly a truncation if it removes both this many characters and this fraction. */
const MIN_REMOVED_CHARS = 200;
const MIN_REMOVED_FRACTION = 0.25;
/** The number of shortened results that shows a rule by age, one by size or tool, and one that combines these. */
const MIN_AGE_EVIDENCE = 2;
const MIN_SIZE_OR_TOOL_EVIDENCE = 3;
const MIN_COMPOUND_EVIDENCE = 4;
/** Equal lengths show a truncation with no marker only in a group of this size. */
const MIN_EQUAL_LENGTH_COUNT = 3;
const MIN_CUT_LENGTH = 50;

const REDACTION_WORDING = /redact|secret|sensitive|confidential|censor|privacy|\bpii\b|\*{3}|█/i;
const TRUNCATION_MARKER =
  /[[<(][^[\]<>()\n]{0,80}?(?:truncat|collaps|omit|clear|prun|elid|shorten|compact|trim|snip)\w*|(?:\.{3}|…)\s*$/i;
const REMOVAL_WORD =
  /\b(?:truncated|collapsed|omitted|cleared|pruned|elided|shortened|compacted|trimmed|snipped|removed|masked)\b/i;
/** A whole result that is a placeholder, such as "[removed]" or "Tool output omitted to save context." */
const REMOVAL_NOTICE = new RegExp(
  String.raw`^(?=.{0,200}$)(?:[[<(]|.{0,40}?\b(?:output|result|content|observation)s?\b)[^\]>)"]{0,80}?${REMOVAL_WORD.source}`,
  "i",
);

const insertions = new WeakMap<ResultPart, { readonly oldText: string; readonly insertedText: string }>();
const signatures = new WeakMap<ResultPart, string | undefined>();

/** The part of `result.text` between its common prefix and its common suffix with `oldText`. */
function getInsertedText(result: ResultPart, oldText: string): string {
  const cached = insertions.get(result);
  if (cached?.oldText === oldText) return cached.insertedText;
  const { text } = result;
  const maxLength = Math.min(text.length, oldText.length);
  let [prefixLength, suffixLength] = [0, 0];
  while (prefixLength < maxLength && text[prefixLength] === oldText[prefixLength]) prefixLength++;
  while (prefixLength + suffixLength < maxLength && text.at(-1 - suffixLength) === oldText.at(-1 - suffixLength)) {
    suffixLength++;
  }
  const insertedText = text.slice(prefixLength, text.length - suffixLength);
  insertions.set(result, { oldText, insertedText });
  return insertedText;
}

/** Equal for results that one rule has shortened: their truncation marker, or a short placeholder without its numbers. */
function findSignature(result: ResultPart): string | undefined {
  return signatures.getOrInsertComputed(result, ({ text }) => {
    const marker = TRUNCATION_MARKER.exec(text)?.[0] ?? (text.length <= MAX_MARKER_CHARS ? text : undefined);
    return marker?.replace(/\S*[\d/]\S*/g, "#");
  });
}

/** Whether the change replaces one range with a marker, and the marker does not announce a redaction. */
function hasTruncationShape({ result, previous }: ComparedResult): boolean {
  if (!previous?.result) return !REDACTION_WORDING.test(findSignature(result) ?? "");
  const insertedText = getInsertedText(result, previous.result.text);
  return insertedText.length <= MAX_MARKER_CHARS && !REDACTION_WORDING.test(insertedText);
}

/** Fills the caches that `isShortenedByRule` reads, so that its caller can pause between the results of a long history. */
export function cacheResultShape(compared: ComparedResult): void {
  findSignature(compared.result);
  if (compared.previous?.result) findSignature(compared.previous.result);
  hasTruncationShape(compared);
}

function isClearlyShortened({ result, length, previous }: ComparedResult): boolean {
  const removedChars = (previous?.length ?? 0) - length;
  if (removedChars >= Math.max(MIN_REMOVED_CHARS, MIN_REMOVED_FRACTION * (previous?.length ?? 0))) return true;
  if (!previous?.result) return false;
  // Blanked, or cut with no marker.
  const insertedText = getInsertedText(result, previous.result.text);
  return insertedText === result.text || (previous.result.text.startsWith(result.text) && removedChars >= length);
}

/** The reverse of a shortening: a client that returns to an earlier turn sends in full what its rule had shortened. */
export function isRestored({ result, length, previous }: ComparedResult): boolean {
  if (!previous || length - previous.length < MIN_REMOVED_CHARS) return false;
  if (!previous.result) return !REDACTION_WORDING.test(result.text);
  const oldText = previous.result.text;
  return (
    result.text.startsWith(oldText) ||
    TRUNCATION_MARKER.test(oldText) ||
    isClearedResult(oldText, (excerpt) => result.text.includes(excerpt))
  );
}

function isClearedByHarness(change: ComparedResult): boolean {
  const oldText = change.previous?.result?.text;
  const { text } = change.result;
  if (!isClearedResult(text, (excerpt) => oldText?.includes(excerpt) ?? isClearlyShortened(change))) return false;
  // A placeholder may contain a reformatted preview, which cannot be confirmed as an excerpt.
  return oldText === undefined || !(addsExplicitMarker(oldText, text) || addsRedactionMarker(oldText, text));
}

/**
 * Whether the new text says that it was shortened. An excerpt without a notice may be another user's whole result, and
 * so may a text such as "Loading..." or "3 rows (trimmed)", unless it starts like the old text.
 */
export function showsShortening(change: ComparedResult): boolean {
  const { result, previous } = change;
  if (!previous) return false;
  if (isClearedByHarness(change) || REMOVAL_NOTICE.test(result.text)) return true;
  if (!previous.result) return false;
  const insertedText = getInsertedText(result, previous.result.text);
  const isExcerpt = result.text.length - insertedText.length >= MIN_CUT_LENGTH;
  return isExcerpt && (TRUNCATION_MARKER.test(insertedText) || REMOVAL_WORD.test(insertedText));
}

/** The keys under which `compared` is grouped with results that look the same after shortening. */
function getShapeKeys(
  { result, length }: ComparedResult,
  lengthCounts: ReadonlyMap<number, readonly unknown[]>,
): unknown[] {
  const hasCommonLength = length >= MIN_CUT_LENGTH && (lengthCounts.get(length)?.length ?? 0) >= MIN_EQUAL_LENGTH_COUNT;
  return [findSignature(result), hasCommonLength ? length : undefined].filter((key) => key !== undefined);
}

/** The unchanged results that were already shortened at the checkpoint. Undefined if a change is no shortening. */
function findPeers(
  results: readonly ComparedResult[],
  changed: readonly ComparedResult[],
): Set<ComparedResult> | undefined {
  const lengthCounts = Map.groupBy(results, ({ length }) => length);
  const collectKeys = (group: readonly ComparedResult[]): Set<unknown> =>
    new Set(group.flatMap((compared) => getShapeKeys(compared, lengthCounts)));
  const hasKey = (compared: ComparedResult, keys: Set<unknown>): boolean =>
    getShapeKeys(compared, lengthCounts).some((key) => keys.has(key));
  // A tool's short reports all look the same, whether or not a part of one has been removed.
  const hasOldSignature = ({ result, previous }: ComparedResult): boolean =>
    previous?.result !== undefined &&
    previous.length <= MAX_MARKER_CHARS &&
    findSignature(previous.result) === findSignature(result);
  const changedKeys = collectKeys(changed.filter((change) => !hasOldSignature(change)));
  // A rule reaches older results first, so a newer one without a marker looks the same by coincidence.
  const mayBeShortened = ({ messageIndex, result, previous }: ComparedResult): boolean =>
    !previous && (messageIndex <= (changed.at(-1)?.messageIndex ?? 0) || TRUNCATION_MARKER.test(result.text));
  const peers = results.filter((compared) => hasKey(compared, changedKeys) && mayBeShortened(compared));
  // A result just above a rule's limit loses little, but it then looks like the others that the rule has shortened.
  const shortenedKeys = collectKeys([...changed.filter(isClearlyShortened), ...peers]);
  const hasGainedShape = (change: ComparedResult): boolean => {
    const { result, length = 0 } = change.previous ?? {};
    const hadShape = result !== undefined && hasKey({ ...change, result, length }, shortenedKeys);
    return hasKey(change, shortenedKeys) && !hadShape;
  };
  const isShortened = (change: ComparedResult): boolean => isClearlyShortened(change) || hasGainedShape(change);
  return changed.every(isShortened) ? new Set(peers) : undefined;
}

/**
 * Whether a harness's placeholder, or a rule by age, size or tool, explains every changed result in `results`. If not,
 * the client may have removed the text on purpose, so it counts as redacted.
 */
export function isShortenedByRule(results: readonly ComparedResult[]): boolean {
  const changed = results.filter(({ previous }) => previous);
  if (changed.every(isClearedByHarness)) return true;
  const peers = changed.every(hasTruncationShape) && findPeers(results, changed);
  if (!peers) return false;
  const maxShortenedLength = changed.reduce((max, { length }) => Math.max(max, length), 0);
  const minOriginalLength = changed.reduce((min, { previous }) => Math.min(min, previous?.length ?? min), Infinity);
  const toolNames = new Set(changed.map(({ toolName }) => toolName));
  const isOld = ({ messageIndex }: ComparedResult): boolean => messageIndex < (changed.at(-1)?.messageIndex ?? 0);
  const isLarge = ({ length }: ComparedResult): boolean => length >= minOriginalLength;
  const hasSameTool = ({ toolName }: ComparedResult): boolean => toolNames.has(toolName);
  // A rule is contradicted by a result that it would have shortened, but that is intact.
  const intact = results.filter(
    (compared) => !compared.previous && !peers.has(compared) && compared.length > maxShortenedLength,
  );
  const holdsRule = (minEvidence: number, ...conditions: ((compared: ComparedResult) => boolean)[]): boolean =>
    changed.length + peers.size >= minEvidence &&
    !intact.some((compared) => conditions.every((condition) => condition(compared)));
  return (
    holdsRule(MIN_AGE_EVIDENCE, isOld) ||
    holdsRule(MIN_SIZE_OR_TOOL_EVIDENCE, isLarge) ||
    holdsRule(MIN_SIZE_OR_TOOL_EVIDENCE, hasSameTool) ||
    holdsRule(MIN_COMPOUND_EVIDENCE, isOld, isLarge, hasSameTool)
  );
}
