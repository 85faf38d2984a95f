import { findUpperBound } from "../util/find-upper-bound.ts";
import type { NumberedMessage } from "./numbered-message.ts";

/** Equals a stable sort of both lists by number, but does not read every element of `sorted`, which may be very long. */
export function mergeByNumber<Source extends NumberedMessage>(
  sorted: readonly Source[],
  others: readonly Source[],
): Source[] {
  const merged: Source[] = [];
  let nextIndex = 0;
  const appendUntil = (endIndex: number): void => {
    for (; nextIndex < endIndex; nextIndex++) merged.push(sorted[nextIndex] as Source);
  };
  for (const other of others.toSorted((a, b) => a.number - b.number)) {
    appendUntil(findUpperBound(sorted, other.number, ({ number }) => number));
    merged.push(other);
  }
  appendUntil(sorted.length);
  return merged;
}
