// The data that both pages draw. It is plain JSON, and its strings enter the document only as text.
import type { ManifestRow } from "../checkpoint/manifest.ts";

export interface DisplayMessage {
  readonly role: string;
  /** `label` names a part that is not plain text, such as a call or an image. */
  readonly parts: readonly { readonly label?: string; readonly text: string }[];
  readonly tokenCount: number;
  readonly hasClipMarker?: boolean;
  /** The native message. */
  readonly json?: string;
}

/** One message of a request. `Message` is the message itself, or a key by which to find it. */
export interface SentRow<Message = DisplayMessage> extends Pick<ManifestRow, "indexes" | "numbers"> {
  /** `unknown`: the compactor returned no manifest. */
  readonly source: ManifestRow["source"] | "unknown";
  readonly message: Message;
}

export interface RequestDetail<Message = DisplayMessage> {
  /** The request's fields other than its messages, such as the tools. */
  readonly fields: Message | undefined;
  /** The client's messages, which `SentRow.indexes` refers to. */
  readonly history: readonly Message[];
  /** The message number at each index of `history`, where it is known. */
  readonly numbers: readonly number[];
  readonly rows: readonly SentRow<Message>[];
  /** Converts `DisplayMessage.tokenCount` to the unit of the request's total. */
  readonly tokenScale: number;
}

/** A value with Foldback and without it. */
export interface ValuePair {
  readonly compacted: number;
  readonly uncompacted: number;
}

/** `multiple`: of the cost of sending each token once. `tokens`: uncached input tokens. */
export type CostUnit = "usd" | "multiple" | "tokens";

export interface RequestSummary {
  readonly tokens: ValuePair;
  readonly cumulativeCost: ValuePair;
  readonly tokenLimit?: number | undefined;
  /** This request made a new fold, or a new clip. */
  readonly isFold?: boolean | undefined;
  readonly isClip?: boolean | undefined;
  readonly error?: string | undefined;
}

export interface Tile {
  readonly label: string;
  readonly value: string;
  readonly note: string;
}

/** The rows of a request whose `messages` were sent unchanged. */
export function buildUnchangedRows<Message>(messages: readonly Message[]): SentRow<Message>[] {
  return messages.map((message, index) => ({ source: "client", indexes: [index], numbers: [index], message }));
}

const areNumbersEqual = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((number, index) => number === b[index]);

export const areRowsEqual = (a: SentRow<unknown>, b: SentRow<unknown>): boolean =>
  a.message === b.message &&
  a.source === b.source &&
  areNumbersEqual(a.indexes, b.indexes) &&
  areNumbersEqual(a.numbers, b.numbers);
