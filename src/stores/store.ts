export interface StoredRecord {
  readonly key: string;
  /** JSON data, which may also contain bytes and URLs. It is never mutated, so a store may keep it by reference. */
  readonly value: unknown;
  /** The approximate size of `value`, for stores that do not serialize it. */
  readonly bytes: number;
}

export interface StoredConversation {
  readonly id: string;
  readonly bytes: number;
  /** Milliseconds since the epoch. */
  readonly updatedAt: number;
  /** Its caller replaces the history with each result, so the store holds the only copy of the folded messages. */
  readonly onlyCopy: boolean;
  /** The `mayBeOnlyCopy` of its latest `put` that had one. */
  readonly mayBeOnlyCopy?: boolean | undefined;
  /** The `scope` of its latest `put` that had one: a hash, and not the tenant's name. */
  readonly scope?: string | undefined;
  /** When the store's default retention deletes it, in milliseconds since the epoch. */
  readonly expiresAt?: number | undefined;
}

/** A custom store may ignore all but `onlyCopy`. */
export interface PutOptions {
  /** Stays set once it is given. */
  readonly onlyCopy?: boolean;
  /** Its caller may have replaced its history with the latest result. Undefined leaves that unchanged. */
  readonly mayBeOnlyCopy?: boolean;
  /** The hash of the conversation's scope, for `list`. */
  readonly scope?: string | undefined;
  /** Write nothing unless the conversation exists. The check is atomic with the write, which makes deletion final. */
  readonly ifExists?: boolean;
  /** Whether a default retention may delete the conversation. Undefined leaves that unchanged. */
  readonly expires?: boolean;
}

export interface StoreLimits {
  /** Whole conversations are deleted to stay within it: the least recent first, and those with `onlyCopy` last. */
  readonly maxBytes?: number;
  /** A conversation with no write for this long is deleted. */
  readonly maxAgeMs?: number;
  /** Called for each conversation that a limit deleted. The default logs a warning if `onlyCopy` is set. */
  readonly onEvict?: (conversation: StoredConversation) => void;
}

/** Persists checkpoints and originals. A store that is unavailable or full rejects with a StoreError. */
export interface Store {
  /** The values of records and notes, in the order of `keys`; undefined for a missing key. Called on every request. */
  get(keys: readonly string[]): Promise<unknown[]>;
  /**
   * Adds records to a conversation, atomically and durably.
   * A key that is written again belongs to the conversation that wrote it last.
   * With no records, it only updates a conversation that already exists.
   * Resolves to false if nothing was written because the conversation does not exist. A custom store may resolve to nothing.
   */
  put(conversationId: string, records: readonly StoredRecord[], options?: PutOptions): Promise<unknown>;
  /**
   * Writes a small value that belongs to no conversation, expires, and may be lost.
   * Returns false if `ifAbsent` is set and the key exists: of several concurrent writers, exactly one gets true.
   */
  note(key: string, value: unknown, options: { readonly ttlMs: number; readonly ifAbsent?: boolean }): Promise<boolean>;
  /** Newest first. With `scope`, it may omit the conversations that were written with another scope. */
  list(filter?: { readonly scope?: string }): Promise<StoredConversation[]>;
  /** The keys of a conversation's records, in unspecified order. */
  keys(conversationId: string): Promise<string[]>;
  /** Returns false if the conversation does not exist. */
  delete(conversationId: string): Promise<boolean>;
  /** The unexpired notes whose key starts with `prefix`, for `deleteScope` in a store that an earlier version wrote. */
  listNotes?(prefix: string): Promise<{ readonly key: string; readonly expiresAt: number }[]>;
  /** For a store whose files keep deleted data: overwrites that data. `deleteScope` calls it after its deletions. */
  wipeDeleted?(): Promise<void>;
  close(): Promise<void>;
}
