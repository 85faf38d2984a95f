import { createWithholdingReader } from "../repository/create-withholding-reader.ts";
import { parseRecallId } from "../retrieval/parse-query.ts";
import { resolveRecallQuery } from "../retrieval/resolve-recall-query.ts";
import type { Store } from "../stores/store.ts";

/**
 * A message exactly as the caller passed it, with its media and unknown fields, or undefined if it is missing or
 * redacted. `id` is a clip marker's id, or a digest's id with a message number: `k3j9x0a2m4pq7r:m412`.
 */
export async function recallOriginal(store: Store, id: string): Promise<unknown> {
  const segmentId = parseRecallId(id)?.segmentId;
  if (!segmentId) return undefined;
  const context = { reader: createWithholdingReader(store), segmentIds: [segmentId], pageTokens: Infinity };
  const result = await resolveRecallQuery(context, { id });
  return result.kind === "message" ? result.native : undefined;
}
