import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { capSummary } from "./cap-summary.ts";
import { renderElement } from "./prompt.ts";
import { type EntryOptions, listTranscriptEntries, type TranscriptEntry } from "./transcript-entries.ts";

/** An excerpt's maximum length in characters is its weight times a scale that is common to the transcript. */
const WEIGHTS = { user: 24, assistant: 12, error: 4, result: 1, harness: 1, call: 0.5, reasoning: 0.5 } as const;
/** A shorter excerpt carries no information, so whole entries are omitted instead. */
const MIN_EXCERPT_CHARS = 160;
/** Enough for a failed test's name, its message and its location. */
const MIN_ERROR_CHARS = 480;
/** A shorter excerpt is too short to be clipped by lines, and is replaced by the entry's `shortText`. */
const MIN_DETAILED_CHARS = 640;
const OMISSION_MARKER = "[…]";
const GOLDEN_RATIO = 0.618033988749895;

export interface TranscriptOptions extends EntryOptions {
  readonly maxTokens: number;
  readonly maxChars: number;
  /** Limits each tool result, even if the transcript is below its limits. */
  readonly maxResultChars: number;
  readonly countTokens: (text: string) => number;
  /** Shortens a tool result to `maxChars`, keeping its most informative parts. */
  readonly clipResult: (text: string, maxChars: number) => Interruptible<string>;
}

/** Renders `messages` as plain text. If they exceed the limits, it takes excerpts from across the whole range. */
export function* renderTranscript(
  messages: readonly NumberedMessage[],
  options: TranscriptOptions,
): Interruptible<string> {
  const entries = listTranscriptEntries(messages, options);
  let charBudget = Math.min(options.maxChars, 5 * options.maxTokens);
  while (charBudget >= 1) {
    const text = yield* renderEntries(entries, charBudget, options);
    const fitRatio = Math.min(options.maxChars / text.length, options.maxTokens / options.countTokens(text));
    if (!(fitRatio < 1)) return text;
    charBudget = Math.min(charBudget, text.length) * fitRatio * 0.98;
  }
  return "";
}

function* renderEntries(
  entries: readonly TranscriptEntry[],
  charBudget: number,
  options: TranscriptOptions,
): Interruptible<string> {
  const selected = selectEntries(entries, charBudget);
  const scale = computeMaxScale([...selected], charBudget, options.maxResultChars);
  const elements: string[] = [];
  for (const [index, entry] of entries.entries()) {
    yield;
    if (selected.has(entry)) elements.push(renderElement(entry.tag, yield* buildExcerpt(entry, scale, options)));
    else if (selected.has(entries[index + 1] ?? entry)) elements.push(OMISSION_MARKER);
  }
  return elements.join("\n");
}

/** All entries if their minimum excerpts fit. Otherwise an evenly spaced, weighted sample with the first and last. */
function selectEntries(entries: readonly TranscriptEntry[], charBudget: number): Set<TranscriptEntry> {
  if (computeTotalChars(entries, 0) <= charBudget) return new Set(entries);
  const ranked = entries
    .map((entry, index) => {
      const sampleKey = index === entries.length - 1 ? 0 : (index * GOLDEN_RATIO) % 1;
      return { entry, rank: sampleKey / WEIGHTS[entry.kind ?? entry.tag] ** 2 };
    })
    .sort((a, b) => a.rank - b.rank);
  // At this scale, assistant text gets twice the minimum length, which is enough for whole sentences.
  const sampleScale = (2 * MIN_EXCERPT_CHARS) / WEIGHTS.assistant;
  const selected = new Set<TranscriptEntry>();
  let remainingChars = charBudget;
  for (const { entry } of ranked) {
    const charCount = computeTotalChars([entry], sampleScale) + OMISSION_MARKER.length + 1;
    if (charCount > remainingChars) continue;
    remainingChars -= charCount;
    selected.add(entry);
  }
  return selected;
}

/** A binary search for the largest scale, up to `maxScale`, at which `entries` fit in `charBudget`. */
function computeMaxScale(entries: readonly TranscriptEntry[], charBudget: number, maxScale: number): number {
  let [low, high] = [0, Math.min(maxScale, charBudget / WEIGHTS.call)];
  if (computeTotalChars(entries, high) <= charBudget) return high;
  while (high - low > 1) {
    const middle = (low + high) / 2;
    if (computeTotalChars(entries, middle) <= charBudget) low = middle;
    else high = middle;
  }
  return low;
}

/** The text to take an excerpt from, and the excerpt's length. */
function planExcerpt(
  { tag, kind = tag, text, shortText }: TranscriptEntry,
  scale: number,
): { text: string; maxChars: number } {
  const maxChars = Math.max(kind === "error" ? MIN_ERROR_CHARS : MIN_EXCERPT_CHARS, Math.floor(scale * WEIGHTS[kind]));
  const sourceText = shortText && text.length > maxChars && maxChars < MIN_DETAILED_CHARS ? shortText : text;
  return { text: sourceText, maxChars: Math.min(sourceText.length, maxChars) };
}

function computeTotalChars(entries: readonly TranscriptEntry[], scale: number): number {
  return entries.reduce(
    (sum, entry) => sum + planExcerpt(entry, scale).maxChars + 2 * entry.tag.length + "<></>\n".length,
    0,
  );
}

function* buildExcerpt(
  entry: TranscriptEntry,
  scale: number,
  { clipResult }: TranscriptOptions,
): Interruptible<string> {
  const { text, maxChars } = planExcerpt(entry, scale);
  if (text.length <= maxChars) return text;
  const { tag, kind = tag } = entry;
  return kind === "error" || (kind === "result" && maxChars >= MIN_DETAILED_CHARS)
    ? yield* clipResult(text, maxChars)
    : capSummary(text, maxChars);
}
