import { NO_ORIGINALS } from "../checkpoint/resolve-originals.ts";
import type { CompactionResult } from "../planner/build-checkpoint.ts";
import type { FoldInputs } from "../planner/build-fold.ts";
import type { CheckpointDraft, EditOptions } from "../planner/checkpoint-draft.ts";
import { replayCompaction } from "../planner/replay-compaction.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import type { ConversationRepository } from "../repository/conversation-repository.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import { hasRoomForExcerpts, type RetrievalPlan } from "./plan-retrieval.ts";

interface ReplayRequest extends Pick<FoldInputs, "buildDigest"> {
  readonly state: ConversationState;
  readonly draft: CheckpointDraft;
  readonly limits: TokenLimits;
  readonly retrieval: RetrievalPlan | undefined;
  readonly editOptions: EditOptions & { readonly policyHash: string };
}

/**
 * Compacts a request of a stateless process or of an unstable client. A stateless process derives a new conversation
 * id for each request, so its segment ids exclude that id, unless another conversation already owns one of them.
 * Undefined when a question needs the tokens that only a fold at the newest message frees.
 */
export async function replayWithoutCheckpoint(
  repository: Pick<ConversationRepository, "hasForeignSegment">,
  { state, draft, limits, editOptions, buildDigest, retrieval }: ReplayRequest,
): Promise<CompactionResult | undefined> {
  const task = { limits, foldInputs: { originals: state.originals ?? NO_ORIGINALS, summary: undefined, buildDigest } };
  const idSeed = state.isUnstable ? editOptions.idSeed : editOptions.policyHash;
  const result = await runInSlices(replayCompaction(draft, task, { ...editOptions, idSeed }));
  if (retrieval && !hasRoomForExcerpts(result.draft, limits, retrieval)) return undefined;
  const { fold, messageEdits } = result.draft.projection;
  const segmentIds = [fold, ...Object.values(messageEdits)].flatMap((owner) => owner?.segmentId ?? []);
  const isTaken = await repository.hasForeignSegment(segmentIds, state.facts.conversationId);
  return isTaken ? runInSlices(replayCompaction(draft, task, editOptions)) : result;
}
