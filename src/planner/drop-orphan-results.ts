import type { Repair } from "../checkpoint/manifest.ts";
import { findMessageEdit } from "../checkpoint/project-history.ts";
import { getParts } from "../messages/message.ts";
import {
  buildClipMarker,
  type CheckpointDraft,
  computeClipId,
  type EditOptions,
  type MessageChange,
  withChanges,
} from "./checkpoint-draft.ts";

/** Removes results that match no call. Their originals are stored like those of any clip. */
export function dropOrphanResults(draft: CheckpointDraft, options: EditOptions): CheckpointDraft {
  const { projection } = draft;
  const changes: MessageChange[] = [];
  const repairs: Repair[] = [];
  for (const parsed of projection.includedMessages) {
    if (!parsed.hasOrphanResult || findMessageEdit(projection, parsed)) continue;
    const orphans = getParts(parsed.message, "result")
      .map(({ callId }, resultIndex) => ({ callId, resultIndex }))
      .filter(({ resultIndex }) => !parsed.pairing.answeredCalls[resultIndex]);
    const previous = projection.history.messages[parsed.index - 1];
    // Without a user message here, the request would start or end with a response, or have two consecutive ones.
    const needsPlaceholder =
      !previous ||
      previous.isSystemPrompt ||
      (previous.message.role === "assistant" && previous.pairing.pendingCalls.length === 0);
    const description = "a result without its call is left out";
    changes.push({
      parsed,
      // In reverse order, so that each removal leaves the remaining indexes valid.
      edits: orphans.toReversed().map(({ resultIndex }) => ({ kind: "dropResult", result: resultIndex })),
      segmentId: computeClipId(parsed, options),
      placeholderText: needsPlaceholder ? buildClipMarker(draft, { parsed, description }, options) : undefined,
    });
    for (const { callId } of orphans) repairs.push({ index: parsed.index, fault: "orphan-result", callId });
  }
  return { ...withChanges(draft, changes, options), repairs };
}
