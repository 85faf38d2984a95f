import { isDeepStrictEqual } from "node:util";
import { applyEdits, modify } from "jsonc-parser";
import { asJsonObject, isJsonObject } from "../../util/json.ts";

/** An undefined value removes the key. */
export type JsonChange = [keyPath: string[], value: unknown];

/** Preserves the comments and the layout of `text`. */
export function applyChanges(text: string, changes: readonly JsonChange[]): string {
  const options = { formattingOptions: { insertSpaces: true, tabSize: 2 } };
  return changes.reduce(
    (edited, [keyPath, value]) => applyEdits(edited, modify(edited, keyPath, value, options)),
    text,
  );
}

/** Lists the values that differ between two JSON documents, by key path. */
export function listChanges(before: unknown, after: unknown, keyPath: string[] = []): JsonChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isJsonObject(after)) return [[keyPath, after]];
  const keys = Object.keys({ ...asJsonObject(before), ...after });
  return keys.flatMap((key) => listChanges(asJsonObject(before)[key], after[key], [...keyPath, key]));
}
