import { findMessageEdit, type Projection } from "../checkpoint/project-history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { getParts } from "../messages/message.ts";
import type { ProviderConstraints } from "../providers/format.ts";
import { type Interruptible, MESSAGES_PER_SLICE } from "../util/yield-to-event-loop.ts";
import {
  type CheckpointDraft,
  type EditOptions,
  hasNewFold,
  type MessageChange,
  withChanges,
} from "./checkpoint-draft.ts";
import type { Partition } from "./partition-messages.ts";

function dropReasoning(
  draft: CheckpointDraft,
  messages: readonly ParsedMessage[],
  options: EditOptions,
): CheckpointDraft {
  const changes = messages
    .filter((parsed) => !findMessageEdit(draft.projection, parsed)?.edits.some(({ kind }) => kind === "dropReasoning"))
    .map((parsed): MessageChange => ({ parsed, edits: [{ kind: "dropReasoning" }], reasoningSourceIndex: undefined }));
  return withChanges(draft, changes, options);
}

/** For a provider that rejected a reasoning block without identifying it. */
export function dropAllReasoning(draft: CheckpointDraft, options: EditOptions): CheckpointDraft {
  const responses = draft.projection.includedMessages.filter(({ message }) => message.role === "assistant");
  return dropReasoning(draft, responses, options);
}

/**
 * Drops reasoning that is signed against its prefix and follows a change. The checkpoint records each dropped block,
 * so reasoning from later responses is retained.
 */
export function dropStaleReasoning(draft: CheckpointDraft, options: EditOptions): CheckpointDraft {
  if (options.constraints.reasoning !== "bound") return draft;
  const { fold, messageEdits, includedMessages } = draft.projection;
  const digestPosition = fold && hasNewFold(draft) ? fold.indexesBeforeDigest.length : includedMessages.length;
  const firstChangedPosition = includedMessages.findIndex(
    ({ index }, position) =>
      position >= digestPosition || messageEdits[index] !== draft.previousCheckpoint?.messageEdits[index],
  );
  if (firstChangedPosition < 0) return draft;
  const staleMessages = includedMessages
    .slice(firstChangedPosition)
    .filter(({ message }) => message.parts.some(({ type }) => type === "reasoning"));
  return dropReasoning(draft, staleMessages, options);
}

export interface ReasoningTransfer {
  /** Moves the reasoning to the first response of the tail. */
  readonly change?: MessageChange;
  /** The reasoning as text for the digest, when it cannot be moved. */
  readonly text?: string;
}

function hasReasoningContent({ message }: ParsedMessage): boolean {
  return message.parts.some((part) => part.type === "reasoning" && (part.text.trim() !== "" || part.encrypted));
}

/** Decides how the newest reasoning among the folded messages is preserved. */
export function* planReasoningTransfer(
  projection: Projection,
  { foldedMessages, cutIndex }: Partition,
  constraints: ProviderConstraints,
): Interruptible<ReasoningTransfer> {
  const { messages } = projection.history;
  let source: ParsedMessage | undefined;
  for (let position = foldedMessages.length - 1; position >= 0 && !source; position--) {
    const parsed = foldedMessages[position] as ParsedMessage;
    const candidate = messages[findMessageEdit(projection, parsed)?.reasoningSourceIndex ?? parsed.index] ?? parsed;
    if (hasReasoningContent(candidate)) source = candidate;
    if ((position + 1) % MESSAGES_PER_SLICE === 0) yield;
  }
  if (!source) return {};
  const target = messages.slice(cutIndex).find(({ message }) => message.role === "assistant");
  if (target && hasReasoningContent(target) && constraints.reasoning !== "bound") return {};
  if (target && constraints.reasoning === "portable") {
    return { change: { parsed: target, edits: [], reasoningSourceIndex: source.index } };
  }
  const texts = getParts(source.message, "reasoning").map(({ text }) => text);
  return { text: texts.join("\n").trim() || undefined };
}
