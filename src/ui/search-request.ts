import type { DisplayMessage, RequestDetail, SentRow } from "./view-data.ts";

/** One row of a message list. */
export interface ListItem {
  readonly key: string;
  readonly numbers: readonly number[];
  readonly source: SentRow["source"] | "fields" | "folded";
  readonly message: DisplayMessage;
  /** The client's messages that `message` replaces, if it differs from them. */
  readonly originals: readonly DisplayMessage[];
}

export interface RequestItems {
  readonly sent: readonly ListItem[];
  /** The client's messages that no row contains, newest first. */
  readonly folded: readonly ListItem[];
}

export function listRequestItems({ fields, history, numbers, rows }: RequestDetail): RequestItems {
  const sent = rows.map(
    ({ source, indexes, numbers, message }, index): ListItem => ({
      key: `${index} ${source} ${indexes}`,
      numbers,
      source,
      message,
      originals: source === "client" ? [] : indexes.flatMap((index) => history[index] ?? []),
    }),
  );
  if (fields) sent.unshift({ key: "fields", numbers: [], source: "fields", message: fields, originals: [] });
  const sentIndexes = new Set(rows.flatMap(({ indexes }) => indexes));
  const hasManifest = rows.every(({ source }) => source !== "unknown");
  const folded = history.flatMap((message, index): ListItem | [] =>
    hasManifest && !sentIndexes.has(index)
      ? { key: String(index), numbers: numbers.slice(index, index + 1), source: "folded", message, originals: [] }
      : [],
  );
  return { sent, folded: folded.reverse() };
}

/** Matches `query` as a phrase, whatever its white space. Its one group is the whole match. */
export function buildSearchPattern(query = "", matchesCase = false): RegExp | undefined {
  const words = query.slice(0, 2_000).match(/\S+/g);
  return words ? new RegExp(`(${words.map(RegExp.escape).join("\\s+")})`, matchesCase ? "" : "i") : undefined;
}

export const containsMatch = ({ parts }: DisplayMessage, pattern: RegExp): boolean =>
  pattern.test(parts.map(({ text }) => text).join("\n")) || parts.some(({ label = "" }) => pattern.test(label));

export type SearchVerdict = "kept" | "digest" | "insertion" | "recallable" | "omitted" | "absent";

/** Returns the most direct way in which the model could read the text that `pattern` matches. */
export function findVerdict(detail: RequestDetail, { sent }: RequestItems, pattern: RegExp): SearchVerdict {
  const isMatch = (message: DisplayMessage): boolean => containsMatch(message, pattern);
  const matches = sent.filter(({ message }) => isMatch(message));
  // A digest may be merged with a user message, which is then kept.
  const isKept = ({ source, originals }: ListItem): boolean =>
    (source !== "digest" && source !== "insertion") || originals.some(isMatch);
  if (matches.some(isKept)) return "kept";
  if (matches.length > 0) return matches.some(({ source }) => source === "digest") ? "digest" : "insertion";
  if (!detail.history.some(isMatch)) return "absent";
  const isStored = ({ source, message, originals }: ListItem): boolean =>
    source === "digest" || (message.hasClipMarker === true && originals.some(isMatch));
  return sent.some(isStored) ? "recallable" : "omitted";
}
