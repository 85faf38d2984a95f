import type { GetRecords } from "./portable-fold.ts";

/** Reads all of `keyGroups` in one round trip, and returns the values of each group under its name. */
export async function getRecordGroups<Name extends string>(
  getRecords: GetRecords,
  keyGroups: Readonly<Record<Name, readonly string[]>>,
): Promise<Record<Name, readonly unknown[]>> {
  // A first request has several keys for each response, which `concat` and `slice` copy much faster than spreading.
  const values = await getRecords(([] as string[]).concat(...Object.values<readonly string[]>(keyGroups)));
  const valueGroups: Record<Name, readonly unknown[]> = { ...keyGroups };
  let startIndex = 0;
  for (const name in keyGroups) {
    const endIndex = startIndex + keyGroups[name].length;
    valueGroups[name] = values.slice(startIndex, endIndex);
    startIndex = endIndex;
  }
  return valueGroups;
}
