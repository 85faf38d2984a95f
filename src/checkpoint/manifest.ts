/** Describes one message of the request that is sent. */
export interface ManifestRow {
  /**
   * `client`: the client's message, unchanged. `edited`: clipped, merged or otherwise changed. `digest`: it contains
   * the digest. `insertion`: retrieved excerpts. `repair`: added to keep the request valid.
   */
  readonly source: "client" | "edited" | "digest" | "insertion" | "repair";
  /** The numbers of the client's messages that it contains, whole or edited. A number in no row is folded or dropped. */
  readonly numbers: readonly number[];
  /**
   * The indexes of the same messages in the array that the caller passed. They differ from `numbers` if the caller has
   * dropped or replaced messages. A message that the store restored has no index.
   */
  readonly indexes: readonly number[];
  /** The numbers of the folded messages that it quotes as excerpts. */
  readonly quotedNumbers?: readonly number[] | undefined;
  /** A prediction of the provider's count. */
  readonly tokenCount: number;
}

/** One row for each message of the request that is sent, in the same order. */
export type RequestManifest = readonly ManifestRow[];

/** A change that made an invalid history valid. `index` refers to the client's messages. */
export interface Repair {
  readonly index: number;
  readonly fault: "orphan-result" | "interrupted-call" | "late-result";
  readonly callId: string;
}
