import { InputError } from "../util/errors.ts";
import { isContainer } from "../util/json.ts";
import { type Interruptible, SLICE_LENGTH } from "../util/yield-to-event-loop.ts";

const MAX_DEPTH = 256;
const MUTABLE_VALUE = Symbol("mutable value");
const IGNORED_VALUE = Symbol("ignored value");
const CONTAINER_START = Symbol("container start");
const CONTAINER_END = Symbol("container end");

/**
 * The keys and leaf values of a list of values, in depth-first order. It shares their strings, so it is small and a
 * comparison is mostly pointer equality. It detects in-place mutation without hashing the history again.
 */
export interface MessageSnapshot {
  readonly cells: unknown[];
  /** The offset in `cells` of each value. A deeply frozen value cannot change, so its only cell is the value itself. */
  readonly startOffsets: number[];
  /** The top-level fields of each value that are not compared. */
  readonly ignoredFields?: readonly string[] | undefined;
}

/** False for a value that exceeds `MAX_DEPTH` or is circular. */
export function isDeeplyFrozen(value: unknown, depth = 0): boolean {
  if (!isContainer(value)) return true;
  if (depth > MAX_DEPTH || !Object.isFrozen(value)) return false;
  return Object.values(value).every((child) => isDeeplyFrozen(child, depth + 1));
}

function appendCells(value: unknown, cells: unknown[], depth: number, ignoredFields?: readonly string[]): void {
  if (!isContainer(value)) {
    cells.push(value);
    return;
  }
  if (depth > MAX_DEPTH) throw new RangeError(`Depth exceeds ${MAX_DEPTH}.`);
  cells.push(CONTAINER_START);
  if (Array.isArray(value)) {
    for (const item of value) appendCells(item, cells, depth + 1);
  } else {
    for (const key in value) {
      cells.push(key);
      appendCells(ignoredFields?.includes(key) ? IGNORED_VALUE : value[key], cells, depth + 1);
    }
  }
  cells.push(CONTAINER_END);
}

/** Returns the offset after `value`, or -1 if `value` differs from the cells at `startOffset`. */
function compareCells(value: unknown, cells: readonly unknown[], startOffset: number): number {
  const firstCell = cells[startOffset];
  if (firstCell !== CONTAINER_START || typeof value !== "object" || value === null) {
    return firstCell === IGNORED_VALUE || value === firstCell ? startOffset + 1 : -1;
  }
  let offset = startOffset + 1;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && offset >= 0; index++) {
      offset = compareCells(value[index], cells, offset);
    }
  } else {
    for (const key in value) {
      if (cells[offset] !== key) return -1;
      const child = (value as Record<string, unknown>)[key];
      // Most children are unchanged strings. Unlike `===`, `Object.is` does not dereference them, which misses the CPU cache.
      offset = Object.is(child, cells[offset + 1]) ? offset + 2 : compareCells(child, cells, offset + 1);
      if (offset < 0) return -1;
    }
  }
  return offset >= 0 && cells[offset] === CONTAINER_END ? offset + 1 : -1;
}

/** `valueName` names `value` in an InputError. */
function appendValueCells(value: unknown, { cells, ignoredFields }: MessageSnapshot, valueName: string): void {
  try {
    appendCells(value, cells, 0, ignoredFields);
  } catch (cause) {
    throw new InputError(`${valueName} is nested more than ${MAX_DEPTH} levels deep, or is circular.`, { cause });
  }
}

export function appendToSnapshot(snapshot: MessageSnapshot, value: unknown, valueName: string): void {
  const { cells, startOffsets } = snapshot;
  const isFrozen = isDeeplyFrozen(value);
  startOffsets.push(cells.push(isFrozen ? value : MUTABLE_VALUE) - 1);
  if (!isFrozen) appendValueCells(value, snapshot, valueName);
}

/** Pauses after a value with many cells. When it returns, the snapshot has the current content of `value`. */
export function* appendToSnapshotInSlices(
  snapshot: MessageSnapshot,
  value: unknown,
  valueName: string,
): Interruptible<void> {
  const [index, startOffset] = [snapshot.startOffsets.length, snapshot.cells.length];
  appendToSnapshot(snapshot, value, valueName);
  if (snapshot.cells.length - startOffset <= SLICE_LENGTH) return;
  yield;
  if (matchesSnapshot(snapshot, index, value)) return;
  splitSnapshot(snapshot, index);
  appendToSnapshot(snapshot, value, valueName);
}

/** Removes the values from `startIndex` on, and returns them as another snapshot. */
export function splitSnapshot({ cells, startOffsets }: MessageSnapshot, startIndex: number): MessageSnapshot {
  const startOffset = startOffsets[startIndex] ?? cells.length;
  return {
    cells: cells.splice(startOffset),
    startOffsets: startOffsets.splice(startIndex).map((offset) => offset - startOffset),
  };
}

export function createSnapshot(ignoredFields?: readonly string[]): MessageSnapshot {
  return { cells: [], startOffsets: [], ignoredFields };
}

export function matchesSnapshot({ cells, startOffsets }: MessageSnapshot, index: number, value: unknown): boolean {
  const offset = startOffsets[index];
  if (offset === undefined) return false;
  const firstCell = cells[offset];
  if (firstCell === MUTABLE_VALUE) return compareCells(value, cells, offset + 1) >= 0;
  if (firstCell === value) return true;
  if (!isDeepEqual(firstCell, value)) return false;
  // The next comparison is then by reference.
  if (isDeeplyFrozen(value)) cells[offset] = value;
  return true;
}

/** The length of the longest prefix of `values` that matches `snapshot`. */
export function countUnchangedValues(snapshot: MessageSnapshot, values: readonly unknown[]): number {
  let count = 0;
  while (count < values.length && matchesSnapshot(snapshot, count, values[count])) count++;
  return count;
}

export function isDeepEqual(first: unknown, second: unknown): boolean {
  const snapshot = createSnapshot();
  appendValueCells(first, snapshot, "The request");
  return compareCells(second, snapshot.cells, 0) >= 0;
}
