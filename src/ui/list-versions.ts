// Stores successive versions of a list in space that is proportional to their differences.

/** `value` is at `index` in every version from `startVersion` to before `endVersion`. */
export interface ListSpan<Value> {
  readonly index: number;
  readonly value: Value;
  readonly startVersion: number;
  /** Absent while the newest version contains it. */
  endVersion?: number;
}

export interface ListVersions<Value> {
  readonly spans: readonly ListSpan<Value>[];
  /** Versions are numbered from zero. */
  appendVersion(list: readonly Value[]): void;
  deleteVersionsBefore(version: number): void;
}

export function createListVersions<Value>(areEqual: (a: Value, b: Value) => boolean = Object.is): ListVersions<Value> {
  const spans: ListSpan<Value>[] = [];
  const openSpans: ListSpan<Value>[] = [];
  let versionCount = 0;
  return {
    spans,
    appendVersion(list): void {
      const version = versionCount++;
      for (const span of openSpans.splice(list.length)) span.endVersion = version;
      list.forEach((value, index) => {
        const previous = openSpans[index];
        if (previous && areEqual(previous.value, value)) return;
        if (previous) previous.endVersion = version;
        const span = { index, value, startVersion: version };
        openSpans[index] = span;
        spans.push(span);
      });
    },
    deleteVersionsBefore(version): void {
      for (const span of spans.splice(0)) if ((span.endVersion ?? Infinity) > version) spans.push(span);
    },
  };
}

export function getListVersion<Value>(spans: readonly ListSpan<Value>[], version: number): Value[] {
  const list: Value[] = [];
  for (const { index, value, startVersion, endVersion = Infinity } of spans) {
    if (startVersion <= version && version < endVersion) list[index] = value;
  }
  return list;
}
