import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import type { FormatName } from "../providers/format.ts";
import type { NumberLiteral } from "../util/json-body.ts";

export interface Original extends Omit<NumberedMessage, "message"> {
  /** The message exactly as the caller passed it. */
  readonly native: unknown;
  /** The source text of the numbers in `native` that an HTTP body wrote differently, such as `19.90`. */
  readonly numberLiterals?: NumberLiteral[];
}

/**
 * The originals that one fold or one clip removed from a request. A fold's segment refers to the previous fold's, so
 * branches share their ancestors and cannot reach each other.
 */
export interface Segment {
  /** It appears in the digest tag or the clip marker, and cannot be guessed without the conversation's content. */
  readonly id: string;
  readonly parentId?: string;
  readonly conversationId: string;
  readonly scopeHash: string;
  readonly format: FormatName;
  readonly originals: readonly Original[];
  /** The originals are from a history that the client replaced with a result, so they may contain excerpts or a digest. */
  readonly isReplaced?: boolean | undefined;
  /** The summary in this fold's digest. */
  readonly summary?: Summary;
  /** The body of an earlier digest whose originals were already lost. */
  readonly previousDigestText?: string;
  /** For a fold: the number of redaction markers in its digest, and the checkpoint that has the digest's text. */
  readonly digest?: { readonly markerCount: number; readonly checkpointKey: string } | undefined;
  /** For a clip: the hash of the message that replaced the original. It distinguishes a marker from a quoted one. */
  readonly replacementHash?: string;
}

export interface OriginalsChunk extends Pick<Segment, "format" | "isReplaced"> {
  /** Derived from the content, so values computed from a chunk can be cached under it. */
  readonly key: string;
  /** The lowest and the highest message number in the chunk. */
  readonly firstNumber: number;
  readonly lastNumber: number;
}

/** A segment without its originals. */
export interface SegmentHeader extends Omit<Segment, "originals"> {
  readonly chunks: readonly OriginalsChunk[];
  readonly storedAt: number;
  /** Not stored. The numbers of the conversation's messages of which `createWithholdingReader` omits a version. */
  readonly withheldNumbers?: ReadonlySet<number>;
}
