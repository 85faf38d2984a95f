import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export function createTempDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "foldback-store-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function closeAfterTest(store) {
  onTestFinished(() => store.close());
  return store;
}

/** A record that occupies about `bytes` in any store. */
export const buildRecord = (key, bytes = 100) => ({ key, value: "x".repeat(bytes - 2), bytes });

/** Writes to `store` as a version that had no tenant index and no default retention. */
export function toEarlierVersion(store) {
  const convertRecord = ({ key, value, bytes }) => ({
    key,
    bytes,
    value: key.startsWith("conversation:") ? { removals: value.removals } : value,
  });
  return {
    ...store,
    put: (id, records, options) => store.put(id, records.map(convertRecord), { onlyCopy: options?.onlyCopy }),
  };
}
