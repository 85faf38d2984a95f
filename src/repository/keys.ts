// Every key in the store. Users' data contains these strings, so none of them may change.
import { hashStrings } from "../util/hash-strings.ts";

/** The hashes that partition the store's keys for one request. */
export interface RequestKeys {
  readonly scopeHash: string;
  /** Covers the scope, the format, the model and the policy, so that two policies never share a checkpoint. */
  readonly policyHash: string;
  /** The same as `c1` keys have it. */
  readonly legacyPolicyHash: string;
  /** Covers the scope, the URL, the model and the server's window. */
  readonly endpointKey: string;
}

interface KeyInputs {
  readonly scope: string | undefined;
  readonly formatName: string;
  readonly model: string | undefined;
  readonly baseUrl: string | undefined;
  readonly serverWindow: number | undefined;
  readonly serializedPolicy: string;
  /** The result of `serializeLegacyPolicy`. */
  readonly serializedLegacyPolicy: string;
}

/** The options that affect a summary's text. Their order is part of the key. */
const SUMMARY_KEY_OPTIONS = [
  "model",
  "summaryUrl",
  "summaryPrompt",
  "maxTokens",
  "maxSummaryChars",
  "maxTranscriptChars",
  "budget",
] as const;

export type SummaryKeyOptions = Readonly<Partial<Record<(typeof SUMMARY_KEY_OPTIONS)[number], string | number>>>;

export const SEGMENT_KEY_PREFIX = "segment:";
export const ORIGINALS_KEY_PREFIX = "originals:";
export const CHECKPOINT_KEY_PREFIX = "c2";
export const SUMMARY_KEY_PREFIX = "summary:";
export const LARGE_MESSAGE_KEY_PREFIX = "retained:";
const FORK_SEPARATOR = "-";

/** Part of every `c1` key, so its output for an existing option must not change. */
export function serializeLegacyPolicy(policy: object): string {
  return JSON.stringify(Object.entries(policy).sort());
}

export function hashScope(scope: string): string {
  return hashStrings(["scope", scope]);
}

export const UNSCOPED_HASH = hashScope("");

export function computeRequestKeys(inputs: KeyInputs): RequestKeys {
  const { scope = "", model = "", baseUrl = "" } = inputs;
  const scopeHash = hashScope(scope);
  return {
    scopeHash,
    policyHash: hashStrings([scopeHash, inputs.formatName, model, inputs.serializedPolicy]),
    legacyPolicyHash: hashStrings([scopeHash, inputs.formatName, model, inputs.serializedLegacyPolicy]),
    endpointKey: hashStrings([scopeHash, baseUrl, model, String(inputs.serverWindow)]),
  };
}

/** `prefixHash` is that of the newest response, or of the first foldable message if there is no response. */
export function buildLegacyCheckpointKey({ legacyPolicyHash }: RequestKeys, prefixHash: string | undefined): string {
  return `c1${legacyPolicyHash}${prefixHash}`;
}

/** Undefined unless `key` is a result of `buildLegacyCheckpointKey`. */
export function findLegacyPolicyHash(key: string): string | undefined {
  return key.startsWith("c1") ? key.slice(2, 2 + UNSCOPED_HASH.length) : undefined;
}

export function buildCheckpointKey({ policyHash }: RequestKeys, ...inputs: string[]): string {
  return CHECKPOINT_KEY_PREFIX + hashStrings([policyHash, ...inputs]);
}

export function buildPointerKey({ policyHash }: RequestKeys, ...inputs: string[]): string {
  return `p2${policyHash}:${inputs.join("")}`;
}

export function buildRelatedKey(scopeHash: string, responseId: string): string {
  return `related:${scopeHash}${responseId}`;
}

/** The id of a conversation that has diverged from `conversationId` with these responses. */
export function buildForkId(conversationId: string, responseHashes: readonly string[]): string {
  return `${hashStrings(responseHashes).slice(0, 8)}${FORK_SEPARATOR}${getRootId(conversationId)}`;
}

export function isForkId(conversationId: string): boolean {
  return conversationId.includes(FORK_SEPARATOR);
}

/** A fork keeps the segment ids, calibration and limits of the conversation's first id, so that no request changes. */
export function getRootId(conversationId: string): string {
  return conversationId.slice(conversationId.indexOf(FORK_SEPARATOR) + 1);
}

export function buildOriginKey(conversationId: string): string {
  return `origin:${conversationId}`;
}

export function buildSenderKey(conversationId: string, senderId: string): string {
  return `sender:${conversationId}:${senderId}`;
}

export function buildConversationKey(conversationId: string): string {
  return `conversation:${conversationId}`;
}

export function buildNewestRemovalKey(conversationId: string): string {
  return `removal:${conversationId}`;
}

export function buildScopeDeletionKey(scopeHash: string): string {
  return `deleted:${scopeHash}`;
}

export function buildConversationUsageKey({ policyHash }: RequestKeys, conversationId: string): string {
  return `v${policyHash}${getRootId(conversationId)}`;
}

/** Identifies a request by its last two messages, so that a fold before them does not change the key. */
export function buildUsageKey(
  { policyHash }: RequestKeys,
  { number, hash, previousHash = "" }: { number?: number; hash?: string; previousHash?: string },
): string {
  return `u${policyHash}${number}${hash}${previousHash}`;
}

/** Identifies a result by its message count and its last two messages. */
export function buildFlagsKey(scopeHash: string, length: number, lastHash: string, previousHash: string): string {
  return `flags:${scopeHash}${length}${lastHash}${previousHash}`;
}

export function buildRequestTimeKey({ policyHash }: RequestKeys, openingHash: string): string {
  return `time:${policyHash}${openingHash}`;
}

export function buildMissingOriginalsKey(scopeHash: string, segmentId: string): string {
  return `missing:${scopeHash}${segmentId}`;
}

export function buildScaleKey({ policyHash }: RequestKeys): string {
  return `s${policyHash}`;
}

export function buildLimitsKey(endpointKey: string, conversationId = ""): string {
  return `l${endpointKey}${getRootId(conversationId)}`;
}

export function buildSegmentKey(segmentId: string): string {
  return SEGMENT_KEY_PREFIX + segmentId;
}

export function buildOriginalsKey(segmentId: string, contentHash: string): string {
  return `${ORIGINALS_KEY_PREFIX}${segmentId}:${contentHash}`;
}

/** `hash` does not cover the flag that pins a message. */
export function buildLargeMessageKey(
  conversationId: string,
  { number, hash, pinned }: { number: number; hash: string; pinned: boolean },
): string {
  return `${LARGE_MESSAGE_KEY_PREFIX}${conversationId}:${number}:${hash}${pinned ? "p" : ""}`;
}

export function buildSharedTextKey(conversationId: string, text: string): string {
  return `text:${conversationId}:${hashStrings([text])}`;
}

/** The key of a small record that is written with the large one at `key`, and shows that it exists. */
export function buildPresenceKey(key: string): string {
  return `has:${key}`;
}

export function hashSummaryOptions(options: SummaryKeyOptions): string {
  return hashStrings(SUMMARY_KEY_OPTIONS.map((name) => String(options[name]))).slice(0, 8);
}

/** Part of the key of each summary that continues `editedText`. */
export function hashEditedText(editedText: string): string {
  return hashStrings([editedText]);
}

/** `prefixHash` is that of the last message that the summary covers. */
export function buildSummaryKey(summaryOptionsHash: string, prefixHash: string): string {
  return `${SUMMARY_KEY_PREFIX}${summaryOptionsHash}:${prefixHash}`;
}

export function buildSummaryLeaseKey(summaryOptionsHash: string, prefixHash: string): string {
  return `summarising:${summaryOptionsHash}:${prefixHash}`;
}

export function buildEmbeddingKey(embedderName: string, chunkKey: string): string {
  return `embedding:${hashStrings([embedderName, chunkKey])}`;
}

export function buildWithheldKey(conversationId: string, { number, hash }: { number: number; hash: string }): string {
  return `withheld:${conversationId}:${number}:${hash}`;
}

/** Undefined unless `key` is a result of `buildWithheldKey`. */
export function parseWithheldKey(key: string): { number: number; hash: string } | undefined {
  const [, number, hash] = /^withheld:.*:(\d+):(\w+)$/.exec(key) ?? [];
  return hash === undefined ? undefined : { number: Number(number), hash };
}

export function buildManualFoldKey(manualFoldId: string): string {
  return `manual:${manualFoldId}`;
}

/** Unlike a pointer's key, it does not depend on the format, the model or the policy. */
export function buildPortableKey(kind: "manual" | "fold" | "owner", scopeHash: string, partsHash: string): string {
  return `${kind}-at:${scopeHash}${partsHash}`;
}
