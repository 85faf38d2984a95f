import { LRUCache } from "lru-cache";
import type { EmbedTexts } from "../providers/http/create-configured-embedder.ts";
import type { ChunkVectors, EmbeddingRecords } from "../repository/embedding-records.ts";
import { raceWithSignal } from "../util/race-with-signal.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import type { ChunkIndex } from "./bm25/chunk-index.ts";

const BATCH_SIZE = 32;
const BATCH_TIMEOUT_MS = 60_000;
/** The longest that a request waits for its question's embedding. */
const QUERY_TIMEOUT_MS = 400;
const FAILURE_PAUSE_MS = 30_000;
const MAX_CACHE_BYTES = 64 * 2 ** 20;
/** Similarities have no absolute scale, so a match must exceed their mean by this many standard deviations. */
const MIN_STANDARD_SCORE = 2;

export interface SemanticSearch {
  /** Embeds and stores the chunks that have no vectors yet. Never rejects. */
  embedChunks(indexes: readonly ChunkIndex[]): Promise<void>;
  /** The positions of the passages most similar to `text`, best first. Empty if the embedder is slow or fails. */
  rankPassages(indexes: readonly ChunkIndex[], text: string): Promise<number[]>;
}

interface SemanticSearchOptions {
  readonly embedTexts: EmbedTexts;
  readonly records: EmbeddingRecords;
}

/** The searches of one factory share their cache. `onError` receives the failures of one request's search. */
export type SemanticSearchFactory = (onError: (error: unknown) => void) => SemanticSearch;

function quantizeVectors(vectors: readonly ArrayLike<number>[], expectedCount: number): ChunkVectors {
  const dimensionCount = vectors[0]?.length ?? 0;
  if (
    vectors.length !== expectedCount ||
    dimensionCount === 0 ||
    vectors.some(({ length }) => length !== dimensionCount)
  ) {
    throw new Error(`The embedder must return ${expectedCount} vectors of one length; it returned ${vectors.length}.`);
  }
  const components = new Int8Array(vectors.length * dimensionCount);
  for (const [position, vector] of vectors.entries()) {
    const values = Float32Array.from(vector);
    const norm = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0)) || 1;
    // Components of a unit vector are far below 1, so the range is stretched and the rare outlier clamped.
    const scale = (127 * Math.max(1, Math.sqrt(dimensionCount) / 6)) / norm;
    components.set(
      values.map((value) => Math.max(-127, Math.min(127, Math.round(value * scale)))),
      position * dimensionCount,
    );
  }
  return { dimensionCount, bytes: new Uint8Array(components.buffer) };
}

function getComponents({ bytes }: ChunkVectors): Int8Array {
  return new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

function computeDotProduct(query: Int8Array, components: Int8Array, offset: number): number {
  let sum = 0;
  for (let index = 0; index < query.length; index++)
    sum += (query[index] as number) * (components[offset + index] as number);
  return sum;
}

function selectOutliers(similarities: readonly { position: number; similarity: number }[]): number[] {
  const mean = similarities.reduce((sum, { similarity }) => sum + similarity, 0) / similarities.length;
  const variance =
    similarities.reduce((sum, { similarity }) => sum + (similarity - mean) ** 2, 0) / similarities.length;
  return similarities
    .filter(({ similarity }) => similarity > mean + MIN_STANDARD_SCORE * Math.sqrt(variance))
    .sort((a, b) => b.similarity - a.similarity)
    .map(({ position }) => position);
}

export function createSemanticSearch({ embedTexts, records }: SemanticSearchOptions): SemanticSearchFactory {
  const cache = new LRUCache<string, ChunkVectors>({
    maxSize: MAX_CACHE_BYTES,
    sizeCalculation: ({ bytes }) => bytes.length + 1,
  });
  const runningKeys = new Set<string>();
  let resumeTimeMs = 0;

  function embedWithTimeout(texts: string[], timeoutMs: number): Promise<readonly ArrayLike<number>[]> {
    const signal = AbortSignal.timeout(timeoutMs);
    return raceWithSignal(Promise.try(embedTexts, texts, { signal }), signal);
  }

  /** Vectors of another number of passages were computed by a version that split messages differently. */
  async function loadVectors(indexes: readonly ChunkIndex[]): Promise<(ChunkVectors | undefined)[]> {
    const missingKeys = indexes.map(({ key }) => key).filter((key) => !cache.has(key));
    const loaded = new Map(
      (await records.loadVectors(missingKeys)).map((vectors, position) => [missingKeys[position], vectors]),
    );
    return indexes.map(({ key, passages }) => {
      const vectors = cache.get(key) ?? loaded.get(key);
      cache.set(key, vectors);
      return vectors && vectors.bytes.length === vectors.dimensionCount * passages.length ? vectors : undefined;
    });
  }

  async function embedChunk({ key, conversationId, passages }: ChunkIndex): Promise<void> {
    const vectors: ArrayLike<number>[] = [];
    for (let start = 0; start < passages.length; start += BATCH_SIZE) {
      const texts = passages.slice(start, start + BATCH_SIZE).map(({ text }) => text.trim() || "-");
      vectors.push(...(await embedWithTimeout(texts, BATCH_TIMEOUT_MS)));
    }
    const quantized = quantizeVectors(vectors, passages.length);
    await records.saveVectors(conversationId, key, quantized);
    cache.set(key, quantized);
  }

  async function embedChunks(indexes: readonly ChunkIndex[]): Promise<void> {
    const vectors = await loadVectors(indexes);
    for (const index of indexes.filter(({ passages }, position) => passages.length > 0 && !vectors[position])) {
      if (Date.now() < resumeTimeMs || runningKeys.has(index.key) || cache.has(index.key)) continue;
      runningKeys.add(index.key);
      await embedChunk(index).finally(() => runningKeys.delete(index.key));
    }
  }

  async function rankPassages(indexes: readonly ChunkIndex[], text: string): Promise<number[]> {
    const allVectors = await loadVectors(indexes);
    if (Date.now() < resumeTimeMs || !allVectors.some(Boolean)) return [];
    const query = getComponents(quantizeVectors(await embedWithTimeout([text], QUERY_TIMEOUT_MS), 1));
    const yieldIfDue = createEventLoopYielder();
    const similarities: { position: number; similarity: number }[] = [];
    let firstPosition = 0;
    for (const [chunkPosition, { passages }] of indexes.entries()) {
      const vectors = allVectors[chunkPosition];
      const components = vectors?.dimensionCount === query.length ? getComponents(vectors) : undefined;
      for (let position = 0; components && position < passages.length; position++) {
        similarities.push({
          position: firstPosition + position,
          similarity: computeDotProduct(query, components, position * query.length),
        });
      }
      firstPosition += passages.length;
      await yieldIfDue();
    }
    return selectOutliers(similarities);
  }

  return (onError) => {
    function pauseAfterError(error: unknown): void {
      resumeTimeMs = Date.now() + FAILURE_PAUSE_MS;
      onError(error);
    }
    return {
      embedChunks: (indexes) => embedChunks(indexes).catch(pauseAfterError),
      rankPassages: (indexes, text) =>
        rankPassages(indexes, text).catch((error: unknown) => {
          pauseAfterError(error);
          return [];
        }),
    };
  };
}
