const MAX_SCAN_LENGTH = 20_000;
const MIN_REPEAT_COUNT = 4;
/** A shorter loop inside other text may be a value, such as a null UUID. */
const MIN_PARTIAL_LOOP_LENGTH = 100;
/** The length of a few words. */
const MAX_PHRASE_LENGTH = 32;
/** List numbers, the rules and padding of tables, and spaces. */
const LAYOUT = /(?:^\d{1,4}[.)] |[-\s,|:=_*#\u2500-\u257f])+/gm;

/** The shortest string of which `text` is at least `MIN_REPEAT_COUNT` repetitions. The last may be incomplete. */
function findRepeatedUnit(text: string): string | undefined {
  const period = text.indexOf(text.slice(0, text.length / 2), 1);
  const isLoop = period > 0 && period * MIN_REPEAT_COUNT <= text.length + 1 && text.startsWith(text.slice(period));
  return isLoop ? text.slice(0, period) : undefined;
}

/** The unit of a loop that fills `summary`, or its first, middle or last half. It is empty if there is only layout. */
function findLoop(summary: string): string | undefined {
  const text = summary
    .slice(0, MAX_SCAN_LENGTH)
    .replace(LAYOUT, (layout) => (layout.includes("\n") ? "\n" : " "))
    .trim()
    .toLowerCase();
  if (!text) return "";
  const halfLength = text.length / 2;
  const offsets = halfLength < MIN_PARTIAL_LOOP_LENGTH ? [] : [0, halfLength / 2, halfLength];
  return [text, ...offsets.map((offset) => text.slice(offset, offset + halfLength))]
    .map(findRepeatedUnit)
    .find(Boolean);
}

/**
 * Whether `summary` mostly repeats one word, phrase or line, as a small model does. A paragraph that repeats a whole
 * sentence still states that sentence, so it counts only if it would replace a `previousSummary` that has no loop.
 */
export function isDegenerate(summary: string, previousSummary: string | undefined): boolean {
  const unit = findLoop(summary);
  if (unit === undefined) return false;
  if (unit.length <= MAX_PHRASE_LENGTH || unit.includes("\n")) return true;
  return previousSummary !== undefined && findLoop(previousSummary) === undefined;
}
