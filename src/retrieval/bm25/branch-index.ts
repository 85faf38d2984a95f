import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import type { ChunkIndex, Passage } from "./chunk-index.ts";
import { mergePostings, type OffsetPostings, type Postings } from "./create-postings-builder.ts";
import type { PassageSource } from "./split-message.ts";

/** A date stamp applies to at most this many passages after its chunk. */
const MAX_DATE_DISTANCE = 5000;
/** A chat has thousands of small chunks. Their postings are merged in groups, so that a term takes few lookups. */
const CHUNKS_PER_GROUP = 32;
const MAX_MERGED_OCCURRENCES = 250_000;
const QUESTION_FACTOR = 0.8;
const SOURCE_FACTORS: Readonly<Record<PassageSource, number>> = {
  user: 1.1,
  agent: 1,
  assistant: 1,
  "tool call": 0.85,
  "tool result": 0.85,
};

/** The chunk indexes of one branch, oldest first. */
export interface BranchIndex {
  readonly chunks: readonly ChunkIndex[];
  readonly passages: readonly Passage[];
  /** These have an element for each passage, because reading scattered objects would dominate the time of a query. */
  readonly termCounts: Uint16Array;
  readonly questionFlags: Uint8Array;
  /** Multiplies the score, by the source and the kind of sentence. */
  readonly rankFactors: Float64Array;
  /** The postings of each chunk or merged group. */
  readonly blocks: readonly OffsetPostings[];
  readonly termCount: number;
  readonly byteCount: number;
  readonly lastDatedPosition: number;
}

export const EMPTY_INDEX: BranchIndex = {
  chunks: [],
  passages: [],
  termCounts: /* @__PURE__ */ new Uint16Array(),
  questionFlags: /* @__PURE__ */ new Uint8Array(),
  rankFactors: /* @__PURE__ */ new Float64Array(),
  blocks: [],
  termCount: 0,
  byteCount: 0,
  lastDatedPosition: -Infinity,
};

/** By a group's last chunk. It lets an index that is built again skip the merge. */
const mergedGroups = new WeakMap<ChunkIndex, { readonly group: OffsetPostings[]; readonly postings: Postings }>();

/** Replaces the last `CHUNKS_PER_GROUP` of `blocks` with one, unless they are large. */
function mergeLastGroup(blocks: OffsetPostings[], lastChunk: ChunkIndex): void {
  const group = blocks.slice(-CHUNKS_PER_GROUP);
  if (group.reduce((sum, { postings }) => sum + postings.positions.length, 0) > MAX_MERGED_OCCURRENCES) return;
  const cached = mergedGroups.get(lastChunk);
  const isCached = cached?.group.every(
    ({ postings, offset }, index) => postings === group[index]?.postings && offset === group[index].offset,
  );
  const postings = cached && isCached ? cached.postings : mergePostings(group);
  mergedGroups.set(lastChunk, { group, postings });
  blocks.splice(-CHUNKS_PER_GROUP, CHUNKS_PER_GROUP, { postings, offset: 0 });
}

export function* appendChunks(index: BranchIndex, chunks: readonly ChunkIndex[]): Interruptible<BranchIndex> {
  const passages = index.passages.concat(...chunks.map((chunk) => chunk.passages));
  const [termCounts, questionFlags] = [new Uint16Array(passages.length), new Uint8Array(passages.length)];
  const rankFactors = new Float64Array(passages.length);
  termCounts.set(index.termCounts);
  questionFlags.set(index.questionFlags);
  rankFactors.set(index.rankFactors);
  const blocks = [...index.blocks];
  let { termCount, byteCount, lastDatedPosition } = index;
  let position = index.passages.length;
  let chunkCount = index.chunks.length;
  for (const chunk of chunks) {
    blocks.push({ postings: chunk.postings, offset: position });
    if (++chunkCount % CHUNKS_PER_GROUP === 0) mergeLastGroup(blocks, chunk);
    termCount += chunk.termCount;
    byteCount += chunk.byteCount;
    for (const passage of chunk.passages) {
      if (passage.date) lastDatedPosition = position;
      else if (position - lastDatedPosition < MAX_DATE_DISTANCE)
        passages[position] = { ...passage, date: passages[lastDatedPosition]?.date };
      termCounts[position] = passage.termCount;
      rankFactors[position] = SOURCE_FACTORS[passage.source] * (passage.isQuestion ? QUESTION_FACTOR : 1);
      questionFlags[position++] = Number(passage.isQuestion);
    }
    yield;
  }
  return {
    chunks: index.chunks.concat(chunks),
    passages,
    termCounts,
    questionFlags,
    rankFactors,
    blocks,
    termCount,
    byteCount,
    lastDatedPosition,
  };
}
