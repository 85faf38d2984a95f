import { type ConversationRecord, decodeConversationRecord } from "./conversation-record.ts";
import type { ConversationState, StateConfig } from "./conversation-state.ts";
import { decodeDeletionTime } from "./deletion-guard.ts";
import type { RelatedGroups } from "./find-related-redactions.ts";
import { decodeLearnedLimits, decodeSegmentHeader, type LearnedLimitsRecord } from "./format-v1.ts";
import { getRecordGroups } from "./get-record-groups.ts";
import type { RequestStorage } from "./identify-conversation.ts";
import {
  buildConversationKey,
  buildConversationUsageKey,
  buildLimitsKey,
  buildOriginKey,
  buildScaleKey,
  buildScopeDeletionKey,
  buildSegmentKey,
} from "./keys.ts";
import { decodeOrigin, type Origin } from "./origin-record.ts";
import type { GetRecords } from "./portable-fold.ts";
import type { SegmentHeader } from "./segment.ts";
import { type CalibrationValues, getRecentUsageKeys, getRequestTimeKey } from "./usage-records.ts";

export interface StateRecords {
  readonly scopeDeletedAt: number;
  readonly conversation: ConversationRecord | undefined;
  readonly origin: Origin | undefined;
  /** That of the digest in the client's history. */
  readonly digestHeader: SegmentHeader | undefined;
  readonly learnedLimits: LearnedLimitsRecord;
  readonly lastRequestTimeMs: number | undefined;
  readonly calibrationValues: CalibrationValues;
  readonly manualValues: readonly unknown[];
  readonly relatedValues: RelatedGroups<unknown>;
}

/** The lower value of each limit. */
export function mergeLimits(first: LearnedLimitsRecord, second: LearnedLimitsRecord): LearnedLimitsRecord {
  const getLower = (name: keyof LearnedLimitsRecord): number | undefined =>
    (first[name] ?? Infinity) < (second[name] ?? Infinity) ? first[name] : second[name];
  return { tokens: getLower("tokens"), bytes: getLower("bytes"), window: getLower("window") };
}

/** All that a request reads after its checkpoint, in one round trip. */
export async function loadStateRecords(
  { cache, onError }: RequestStorage,
  config: StateConfig,
  {
    state,
    manualKeys,
    relatedKeys,
  }: { state: ConversationState; manualKeys: string[]; relatedKeys: RelatedGroups<string> },
): Promise<StateRecords> {
  const { history, clientHistory, facts } = state;
  const { conversationId } = facts;
  const learnedKeys = [
    buildLimitsKey(config.endpointKey),
    buildLimitsKey(config.endpointKey, conversationId),
    buildScaleKey(config),
    buildConversationUsageKey(config, conversationId),
  ];
  let isStoreAvailable = true;
  const getRecords: GetRecords = (keys) =>
    cache.get(keys, (error) => {
      isStoreAvailable = false;
      onError(error);
    });
  const values = await getRecordGroups(getRecords, {
    state: [
      buildScopeDeletionKey(config.scopeHash),
      buildConversationKey(conversationId),
      buildOriginKey(conversationId),
      buildSegmentKey(clientHistory.digestMessage?.digestTag?.segmentId ?? ""),
      getRequestTimeKey(history, config),
    ],
    learned: learnedKeys,
    recentUsage: getRecentUsageKeys(history, config),
    manual: manualKeys,
    byResponse: relatedKeys.byResponse,
    byOpening: relatedKeys.byOpening,
    legacyUsage: relatedKeys.legacyUsage,
  });
  if (isStoreAvailable)
    for (const [index, key] of learnedKeys.entries()) cache.updateLocalCopy(key, values.learned[index]);
  const [deletionTime, conversation, origin, digestHeader, requestTime] = values.state;
  const [endpointLimits, ownLimits, sharedScale, conversationValue] = values.learned;
  return {
    scopeDeletedAt: decodeDeletionTime(deletionTime),
    conversation: decodeConversationRecord(conversation),
    origin: decodeOrigin(origin),
    digestHeader: decodeSegmentHeader(digestHeader),
    learnedLimits: mergeLimits(decodeLearnedLimits(endpointLimits), decodeLearnedLimits(ownLimits)),
    lastRequestTimeMs: typeof requestTime === "number" ? requestTime : undefined,
    manualValues: values.manual,
    relatedValues: values,
    calibrationValues: { sharedScale, conversationValue, requestValues: values.recentUsage },
  };
}
