import type { SegmentReader } from "../repository/segment-reader.ts";

/** The arguments of the recall tool. */
export interface RecallQuery {
  /** `m412` from a digest, a clip marker's id, or a digest's id with a message number: `k3j9x0a2m4pq7r:m412`. */
  readonly id?: string;
  /** The text to search for. */
  readonly query?: string;
  /** 1-based. */
  readonly page?: number;
  /** 1-based and inclusive: `120-180`. */
  readonly lines?: string;
}

/** The originals that one conversation may recall. */
export interface RecallContext {
  readonly reader: SegmentReader;
  /** The segments that its request refers to: the digest's first, then each clip's. */
  readonly segmentIds: readonly string[];
  /** The maximum size of a page, chosen so that a page is never clipped. */
  readonly pageTokens: number;
}
