import type { Summary } from "../messages/summary.ts";
import type { Edit } from "../providers/format.ts";
import type { MessageSize } from "../tokens/measure-message.ts";
import { hashStrings } from "../util/hash-strings.ts";
import type { PartEdit } from "./replace-part.ts";

/** Replaces the messages before `tailStartIndex` with a digest, except those at the two lists of indexes. */
export interface Fold {
  /** The segment that contains the messages that this fold removed. */
  readonly segmentId: string;
  readonly tailStartIndex: number;
  readonly indexesBeforeDigest: readonly number[];
  readonly indexesAfterDigest: readonly number[];
  /** Including its `<foldback-record>` tag. */
  readonly digest: string;
  readonly tokenCount: number;
  readonly summary: Summary | undefined;
}

/** The changes to one message that stays in the request. */
export interface MessageEdit {
  /** The edit applies only to a message with this hash. */
  readonly hash: string;
  /** `dropMessage` is for excerpts that have come back in a replaced history. */
  readonly edits: readonly (Edit | PartEdit | { readonly kind: "dropMessage" })[];
  /** The index of the message whose reasoning is moved to this one. */
  readonly reasoningSourceIndex?: number;
  /** The text of a user message that is sent if `edits` leave nothing. */
  readonly placeholderText?: string;
  /** The segment that contains the original. */
  readonly segmentId?: string;
  /** The size after the edits. */
  readonly size: MessageSize;
}

/** A user message of retrieved excerpts that the client never sent. It is stored and replayed until a fold or newer excerpts remove it. */
export interface Insertion {
  /** The index of the human message that it precedes. */
  readonly beforeIndex: number;
  readonly text: string;
  readonly tokenCount: number;
  /** The numbers of the messages that it quotes. */
  readonly numbers: readonly number[];
}

/** The request that is sent is a pure function of the client's history and this. */
export interface CheckpointEdits {
  readonly fold: Fold | undefined;
  /** By message index. */
  readonly messageEdits: Readonly<Record<number, MessageEdit>>;
  readonly insertions?: readonly Insertion[] | undefined;
}

/** A stored checkpoint after alignment: its indexes refer to the current history. */
export interface Checkpoint extends CheckpointEdits {
  readonly conversationId: string;
  /** The signature of the history at the time of `fold`. */
  readonly foldSignature: string | undefined;
  /** The store accepted every segment that the checkpoint refers to. */
  readonly isArchived: boolean;
}

export const NO_EDITS: CheckpointEdits = { fold: undefined, messageEdits: {} };

/** Derives a segment id or a conversation id: 14 base-32 digits. */
export function computeId(...inputs: string[]): string {
  return hashStrings(inputs).slice(0, 14);
}

/** The last digits of a clip's id. They identify its message in any history, even if the store is lost. */
export function computeClipIdSuffix({ hash }: { readonly hash: string }): string {
  return computeId(hash).slice(0, 4);
}
