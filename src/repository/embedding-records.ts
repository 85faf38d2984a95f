import * as z from "zod/mini";
import type { Store } from "../stores/store.ts";
import { putIfExists } from "./deletion-guard.ts";
import { parseRecord } from "./format-v1.ts";
import { buildEmbeddingKey } from "./keys.ts";

const vectorsSchema = z.object({ dimensionCount: z.int(), bytes: z.instanceof(Uint8Array) });

/** One unit vector for each passage of a chunk, concatenated, with each component as a signed byte. */
export type ChunkVectors = z.infer<typeof vectorsSchema>;

/** The embeddings of one embedder, by the key of their chunk of originals. */
export interface EmbeddingRecords {
  loadVectors(chunkKeys: readonly string[]): Promise<(ChunkVectors | undefined)[]>;
  /** Does nothing if the conversation has been deleted. */
  saveVectors(conversationId: string, chunkKey: string, vectors: ChunkVectors): Promise<void>;
}

export function createEmbeddingRecords(store: Store, embedderName: string): EmbeddingRecords {
  return {
    async loadVectors(chunkKeys): Promise<(ChunkVectors | undefined)[]> {
      const records = await store.get(chunkKeys.map((chunkKey) => buildEmbeddingKey(embedderName, chunkKey)));
      return records.map((record) => parseRecord(vectorsSchema, record));
    },
    async saveVectors(conversationId, chunkKey, value): Promise<void> {
      const record = { key: buildEmbeddingKey(embedderName, chunkKey), value, bytes: value.bytes.length };
      await putIfExists(store, conversationId, [record]);
    },
  };
}
