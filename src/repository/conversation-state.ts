import { type Checkpoint, computeId } from "../checkpoint/checkpoint.ts";
import type { StoredOriginals } from "../checkpoint/resolve-originals.ts";
import type { ConversationFacts } from "../checkpoint/stored-checkpoint.ts";
import type { History } from "../history/history.ts";
import type { ParseOptions } from "../history/parsed-message.ts";
import type { Store } from "../stores/store.ts";
import type { Calibration } from "../tokens/calibration.ts";
import type { Warning } from "../util/warning.ts";
import type { AutomaticFold } from "./automatic-folds.ts";
import type { OriginalsLoader } from "./create-originals-loader.ts";
import type { RequestOwners } from "./create-request-owners.ts";
import type { DeletionGuard } from "./deletion-guard.ts";
import type { ExpiringCache } from "./expiring-cache.ts";
import type { LearnedLimitsRecord } from "./format-v1.ts";
import type { RequestKeys } from "./keys.ts";
import type { ManualFold } from "./manual-folds.ts";
import type { UnsavedSegments } from "./unsaved-segments.ts";

export interface Storage {
  readonly store: Store;
  readonly cache: ExpiringCache;
  readonly originalsLoader: OriginalsLoader;
  readonly requestOwners: RequestOwners;
  readonly unsavedSegments: UnsavedSegments;
}

export interface ConversationState {
  /** The client's history after alignment. All indexes in `checkpoint` refer to it. */
  readonly history: History;
  readonly clientHistory: History;
  readonly checkpoint: Checkpoint | undefined;
  /** `conversationId` is set before the first save too. */
  readonly facts: ConversationFacts;
  /** The store has records of this conversation. */
  readonly isStored: boolean;
  readonly deletionGuard: DeletionGuard;
  /** The client replaces its history with each result. A clip marker shows that only if the store confirms it. */
  readonly isReplaced: boolean;
  /** The client keeps invalidating the conversation's checkpoints. */
  readonly isUnstable: boolean;
  /** The client has replaced the checkpoint's last question after it was answered, so it may replace this one too. */
  readonly rewritesQuestions?: boolean;
  /** The originals of folded messages that the client has dropped or shortened. */
  readonly originals?: StoredOriginals | undefined;
  /** The stored checkpoint has a redacted result's old text, precedes a fork, or is a `c1`, which detects no redaction. */
  readonly mustSaveCheckpoint?: boolean;
  /** The newest manual fold in effect. The checkpoint contains it if `facts.manualFoldId` is its id. */
  readonly manualFold?: ManualFold | undefined;
  /** For `compact`: the automatic folds since `manualFold` under any model and format, newest first. */
  readonly automaticFolds?: readonly AutomaticFold[];
  /** The newest checkpoint was skipped, because its manual fold is undone. `answered`: a response was based on it. */
  readonly undoneFold?: "unanswered" | "answered" | undefined;
  readonly calibration: Calibration;
  readonly learnedLimits: LearnedLimitsRecord;
  /** Recorded only under `budget: "auto"`. */
  readonly lastRequestTimeMs?: number | undefined;
  readonly warnings: readonly Warning[];
}

export type StateConfig = RequestKeys &
  ParseOptions & { readonly priorScale: number; readonly isScopeImplicit?: boolean; readonly isResultHidden?: boolean };

/** The state of a conversation that the store has no record of. Its id is derived from this whole request. */
export function buildInitialState(history: History, config: StateConfig): ConversationState {
  const lastHash = history.messages.at(-1)?.prefixHash ?? "";
  const conversationId = computeId("conversation", config.policyHash, history.systemPromptHash, lastHash);
  return {
    history,
    clientHistory: history,
    checkpoint: undefined,
    facts: { conversationId, isFirst: true, missCount: 0, hasVolatileSystemPrompt: false, summaryAnchors: [] },
    isStored: false,
    deletionGuard: { scopeDeletedAt: 0, status: "new" },
    isReplaced: history.digestMessage !== undefined,
    isUnstable: false,
    calibration: { scale: config.priorScale },
    learnedLimits: {},
    warnings: [],
  };
}
