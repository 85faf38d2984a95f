import { applyMessageEdit } from "../checkpoint/apply-message-edit.ts";
import {
  type Checkpoint,
  computeClipIdSuffix,
  computeId,
  type Fold,
  type MessageEdit,
  NO_EDITS,
} from "../checkpoint/checkpoint.ts";
import type { Repair } from "../checkpoint/manifest.ts";
import {
  findMessageEdit,
  getProjectedSize,
  type Projection,
  projectHistory,
  projectHistoryInSlices,
  ZERO_SIZE,
} from "../checkpoint/project-history.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { renderClipMarker } from "../messages/clip-marker.ts";
import { getTextAfterExcerpts } from "../messages/excerpts-tag.ts";
import type { Format, ProviderConstraints } from "../providers/format.ts";
import type { Calibration } from "../tokens/calibration.ts";
import type { TokenCounter } from "../tokens/measure-media.ts";
import { measureMessage } from "../tokens/measure-message.ts";
import type { Warning } from "../util/warning.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import type { ResultCache } from "./create-result-cache.ts";

export interface Clip {
  readonly index: number;
  readonly what: "result" | "media";
  /** The id that recall accepts. */
  readonly id: string;
  readonly tokensBefore: number;
  readonly tokensAfter: number;
}

/** A rule that a rule of higher precedence overrode. */
export type OverriddenRule =
  | "newestStep"
  | "systemMessages"
  | "retentionWindow"
  | "keepRecentTokens"
  | "keepRecentTurns"
  | "strategy"
  | "budget"
  | "tokenTrigger"
  | "evictionWindow";

/** The next checkpoint, under construction. It is immutable, so the planner can try a change and discard it. */
export interface CheckpointDraft {
  readonly projection: Projection;
  readonly previousCheckpoint: Checkpoint | undefined;
  /** The calibration from before this request. */
  readonly calibration: Calibration;
  readonly clips: readonly Clip[];
  readonly repairs: readonly Repair[];
  readonly overriddenRules: readonly OverriddenRule[];
  readonly warnings: readonly Warning[];
}

/** What is needed to edit a native message and measure the result. */
export interface EditOptions {
  readonly format: Format;
  readonly constraints: ProviderConstraints;
  readonly tokenCounter: TokenCounter;
  /** An input of segment ids. It covers the scope, the policy and usually the conversation, so that none share an id. */
  readonly idSeed: string;
  /** Shared by the plans of one request, such as the first plan and its replay. */
  readonly resultCache: ResultCache;
}

export interface MessageChange extends Omit<MessageEdit, "hash" | "size"> {
  readonly parsed: ParsedMessage;
}

export function* buildDraft(
  history: History,
  { checkpoint, calibration }: { readonly checkpoint: Checkpoint | undefined; readonly calibration: Calibration },
): Interruptible<CheckpointDraft> {
  const projection = yield* projectHistoryInSlices(history, checkpoint ?? NO_EDITS);
  return {
    projection,
    previousCheckpoint: checkpoint,
    calibration,
    clips: [],
    repairs: [],
    overriddenRules: [],
    warnings: [],
  };
}

export function hasNewFold({ projection, previousCheckpoint }: CheckpointDraft): boolean {
  return projection.fold !== previousCheckpoint?.fold;
}

/** The index of the message after the first insertion that the draft has removed. */
export function findRemovedInsertionIndex({ projection, previousCheckpoint }: CheckpointDraft): number | undefined {
  const beforeIndex = previousCheckpoint?.insertions?.[0]?.beforeIndex;
  return projection.insertions?.[0]?.beforeIndex === beforeIndex ? undefined : beforeIndex;
}

export function hasChanges(draft: CheckpointDraft): boolean {
  const hasNewEdits = draft.projection.messageEdits !== (draft.previousCheckpoint ?? NO_EDITS).messageEdits;
  return hasNewFold(draft) || hasNewEdits || findRemovedInsertionIndex(draft) !== undefined;
}

/** The id of the segment that stores the original of `parsed` when it is clipped. */
export function computeClipId(parsed: ParsedMessage, { idSeed }: EditOptions): string {
  return computeId("clip", idSeed, parsed.prefixHash).slice(0, 10) + computeClipIdSuffix(parsed);
}

export function buildClipMarker(
  { projection }: CheckpointDraft,
  { parsed, description }: { readonly parsed: ParsedMessage; readonly description: string },
  options: EditOptions,
): string {
  const { recallToolName } = projection.history.systemAndTools;
  return renderClipMarker(description, computeClipId(parsed, options), recallToolName);
}

/** Sets the fold, and discards the edits of the messages that it removes. */
export function withFold(draft: CheckpointDraft, fold: Fold): CheckpointDraft {
  const isRetained = (index: number): boolean =>
    index >= fold.tailStartIndex || fold.indexesBeforeDigest.includes(index) || fold.indexesAfterDigest.includes(index);
  const { history, messageEdits } = draft.projection;
  const retainedEdits = Object.entries(messageEdits).filter(([index]) => isRetained(Number(index)));
  return { ...draft, projection: projectHistory(history, { fold, messageEdits: Object.fromEntries(retainedEdits) }) };
}

/** Appends `changes` to the existing edits of their messages, and measures the edited messages. */
export function withChanges(
  draft: CheckpointDraft,
  changes: readonly MessageChange[],
  { format, tokenCounter }: Pick<EditOptions, "format" | "tokenCounter">,
): CheckpointDraft {
  if (changes.length === 0) return draft;
  const { history, fold } = draft.projection;
  const messageEdits = { ...draft.projection.messageEdits };
  for (const { parsed, edits, ...change } of changes) {
    const existing = findMessageEdit(draft.projection, parsed);
    const combined = { ...existing, ...change, hash: parsed.hash, edits: [...(existing?.edits ?? []), ...edits] };
    const { placeholderText } = combined;
    const native =
      applyMessageEdit(history, parsed.index, combined, format) ??
      (placeholderText && format.buildUserMessage(placeholderText, history.nativeMessages[parsed.index]));
    const size = native ? measureMessage(format.parseMessage(native), tokenCounter) : ZERO_SIZE;
    messageEdits[parsed.index] = { ...combined, size };
  }
  return {
    ...draft,
    projection: projectHistory(history, { fold, messageEdits, insertions: draft.projection.insertions }),
  };
}

/** Where roles must alternate, the excerpts have been merged into the start of the user's message. */
function planExcerptsRemoval(parsed: ParsedMessage): MessageChange | [] {
  const { role, parts } = parsed.message;
  if (role !== "user" || !parsed.followsDigest || parsed.pinned || parts[0]?.type !== "text") return [];
  const text = getTextAfterExcerpts(parts[0].text);
  if (text === undefined) return [];
  const isEmpty = text === "" && parts.length === 1;
  return { parsed, edits: [isEmpty ? { kind: "dropMessage" } : { kind: "replacePart", partIndex: 0, text }] };
}

/** Removes all excerpts: the insertions, and those that have come back in a replaced history. Undefined if there are none. */
export function removeExcerpts(
  draft: CheckpointDraft,
  options: Pick<EditOptions, "format" | "tokenCounter">,
): CheckpointDraft | undefined {
  const { history, fold, messageEdits, includedMessages, insertedTokens } = draft.projection;
  const changes = includedMessages.filter(({ index }) => !messageEdits[index]).flatMap(planExcerptsRemoval);
  if (insertedTokens === 0 && changes.length === 0) return undefined;
  return withChanges({ ...draft, projection: projectHistory(history, { fold, messageEdits }) }, changes, options);
}

/** Applies changes that remove content. Each gets a segment for its original and an entry in the report. */
export function withClips(
  draft: CheckpointDraft,
  { what, changes }: { readonly what: Clip["what"]; readonly changes: readonly MessageChange[] },
  options: EditOptions,
): CheckpointDraft {
  const storedChanges = changes.map((change) => ({ ...change, segmentId: computeClipId(change.parsed, options) }));
  const edited = withChanges(draft, storedChanges, options);
  const { scale } = draft.calibration;
  const newClips = storedChanges.map(({ parsed, segmentId }) => ({
    index: parsed.index,
    what,
    id: segmentId,
    tokensBefore: Math.round(scale * parsed.tokenCount),
    tokensAfter: Math.round(scale * getProjectedSize(edited.projection, parsed).tokens),
  }));
  const isReplaced = (clip: Clip): boolean => clip.what === what && newClips.some(({ index }) => index === clip.index);
  return { ...edited, clips: [...draft.clips.filter((clip) => !isReplaced(clip)), ...newClips] };
}

export function withOverriddenRules(draft: CheckpointDraft, ...rules: OverriddenRule[]): CheckpointDraft {
  return { ...draft, overriddenRules: [...new Set([...draft.overriddenRules, ...rules])] };
}
