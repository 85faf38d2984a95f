import { LRUCache } from "lru-cache";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import type { Store } from "../stores/store.ts";
import { putIfExists } from "./deletion-guard.ts";
import { type BackoffState, decodeSummaryRecord, encodeSummaryRecord } from "./format-v1.ts";
import {
  buildSummaryKey,
  buildSummaryLeaseKey,
  hashSummaryOptions,
  SUMMARY_KEY_PREFIX,
  type SummaryKeyOptions,
} from "./keys.ts";
import { loadRecords } from "./load-records.ts";

export const MAX_BACKOFF_MS = 15 * 60_000;
const MAX_CACHE_ENTRIES = 1_000;
/** A lease outlasts its job by this long, for a process that has just read that there is no summary. */
const LEASE_GRACE_MS = 1_000;

type Messages = readonly NumberedMessage[];

/**
 * Finished summaries and failures, keyed by the prefix hash of the last message covered, so that replicas share them
 * and branches do not. A store failure only disables that sharing; the request pipeline reports it.
 */
export interface SummaryCache {
  /** The newest summary in this process. Does not read the store. */
  findLocalSummary(messages: Messages): Summary | undefined;
  /** `isLeased`: another process is generating a newer summary. */
  loadSummary(messages: Messages): Promise<{ summary: Summary | undefined; isLeased: boolean }>;
  /** The newest failure known to this process, unless a summary follows it, and the messages after it. */
  findBackoff(messages: Messages): { backoff: BackoffState | undefined; laterMessages: Messages };
  /** Releases the lease. With `conversationId` "", it stays in this process. If the conversation is deleted, it is discarded. */
  saveSummary(lastMessage: NumberedMessage, summary: Summary, conversationId: string): Promise<void>;
  /** Deletes the conversation's summary that has `text`, and the later ones, which may continue it. Rejects if the store fails. */
  deleteSummaries(conversationId: string, text: string): Promise<void>;
  /** Returns false if another process holds the lease. */
  acquireSummaryLease(lastMessage: NumberedMessage, ttlMs: number): Promise<boolean>;
  /** `backoff` is undefined if the summarizer did not cause the failure. */
  releaseSummaryLease(lastMessage: NumberedMessage, backoff: BackoffState | undefined): Promise<void>;
}

export function createSummaryCache(store: Store, options: SummaryKeyOptions): SummaryCache {
  const summaries = new LRUCache<string, { readonly summary: Summary; readonly isStored: boolean }>({
    max: MAX_CACHE_ENTRIES,
  });
  const backoffs = new LRUCache<string, BackoffState>({ max: MAX_CACHE_ENTRIES });
  const optionsHash = hashSummaryOptions(options);
  const getSummaryKey = ({ prefixHash }: NumberedMessage): string => buildSummaryKey(optionsHash, prefixHash);
  const getLeaseKey = ({ prefixHash }: NumberedMessage): string => buildSummaryLeaseKey(optionsHash, prefixHash);
  const hasSummary = ({ prefixHash }: NumberedMessage): boolean => summaries.has(prefixHash);
  const saveCacheEntry = (key: string, value: unknown, ttlMs: number): Promise<unknown> =>
    store.note(key, value, { ttlMs }).catch(() => undefined);

  const findLocalSummary = (messages: Messages): Summary | undefined =>
    summaries.get(messages.findLast(hasSummary)?.prefixHash ?? "")?.summary;

  return {
    findLocalSummary,

    async loadSummary(messages): ReturnType<SummaryCache["loadSummary"]> {
      // Cached summaries are read again, because their conversation may have been deleted.
      const wereStored = messages.map(({ prefixHash }) => summaries.peek(prefixHash)?.isStored);
      const keys = [...messages.map(getSummaryKey), ...messages.map(getLeaseKey)];
      const values = keys.length > 0 ? await store.get(keys).catch((): unknown[] => []) : [];
      for (const [index, { prefixHash }] of values.length > 0 ? messages.entries() : []) {
        const { summary, backoff } = decodeSummaryRecord(values[index]) ?? {};
        if (wereStored[index]) summaries.delete(prefixHash);
        if (summary && !summaries.has(prefixHash)) summaries.set(prefixHash, { summary, isStored: true });
        // The local copy of the same failure has the original error message.
        if ((summary || backoff) && backoff?.retryTimeMs !== backoffs.get(prefixHash)?.retryTimeMs)
          backoffs.set(prefixHash, backoff);
      }
      const coveredCount = messages.findLastIndex(hasSummary) + 1;
      return {
        summary: findLocalSummary(messages),
        isLeased: values.slice(messages.length + coveredCount).some(Boolean),
      };
    },

    findBackoff(messages): ReturnType<SummaryCache["findBackoff"]> {
      const index = messages.findLastIndex((message) => backoffs.has(message.prefixHash) || hasSummary(message));
      return { backoff: backoffs.get(messages[index]?.prefixHash ?? ""), laterMessages: messages.slice(index + 1) };
    },

    async saveSummary(lastMessage, summary, conversationId): Promise<void> {
      const record = {
        key: getSummaryKey(lastMessage),
        value: encodeSummaryRecord({ summary }),
        bytes: summary.text.length,
      };
      // Undefined if the store was not asked, or failed.
      const exists = conversationId
        ? await putIfExists(store, conversationId, [record]).catch(() => undefined)
        : undefined;
      if (exists !== false) summaries.set(lastMessage.prefixHash, { summary, isStored: exists === true });
      backoffs.delete(lastMessage.prefixHash);
      await saveCacheEntry(getLeaseKey(lastMessage), false, exists ? LEASE_GRACE_MS : 1);
    },

    async deleteSummaries(conversationId, text): Promise<void> {
      const stored: (Summary & { readonly key: string })[] = [];
      const isSummaryKey = (key: string): boolean => key.startsWith(SUMMARY_KEY_PREFIX);
      for await (const { key, value } of loadRecords(store, conversationId, isSummaryKey)) {
        const summary = decodeSummaryRecord(value)?.summary;
        if (summary) stored.push({ ...summary, key });
      }
      const minThrough = stored.reduce(
        (min, summary) => (summary.text === text ? Math.min(min, summary.through) : min),
        Infinity,
      );
      const keys = new Set(stored.filter(({ through }) => through >= minThrough).map(({ key }) => key));
      // A store cannot delete one record.
      const records = [...keys].map((key) => ({ key, value: {}, bytes: 1 }));
      if (records.length > 0) await putIfExists(store, conversationId, records);
      for (const prefixHash of [...summaries.keys()])
        if (keys.has(buildSummaryKey(optionsHash, prefixHash))) summaries.delete(prefixHash);
    },

    acquireSummaryLease: (lastMessage, ttlMs) =>
      store.note(getLeaseKey(lastMessage), true, { ttlMs, ifAbsent: true }).catch(() => true),

    async releaseSummaryLease(lastMessage, backoff): Promise<void> {
      if (backoff) backoffs.set(lastMessage.prefixHash, backoff);
      if (backoff && !hasSummary(lastMessage)) {
        // A provider's error message can contain the API key, so it is not stored.
        const record = { backoff: { ...backoff, error: "The summarizer failed on an earlier request." } };
        await saveCacheEntry(getSummaryKey(lastMessage), encodeSummaryRecord(record), 2 * MAX_BACKOFF_MS);
      }
      await saveCacheEntry(getLeaseKey(lastMessage), false, 1);
    },
  };
}
