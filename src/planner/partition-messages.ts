import {
  getPinnedMediaSize,
  getProjectedSize,
  type Projection,
  sumProjectedTokens,
} from "../checkpoint/project-history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findNewestStepIndex, findOpenRequest } from "../history/steps.ts";
import { getMediaParts, getMessageText } from "../messages/message.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { addDependencies } from "./add-dependencies.ts";
import type { CheckpointDraft } from "./checkpoint-draft.ts";
import { findStaleText, type StaleText } from "./find-stale-text.ts";
import { computeSafeEstimate } from "./predict-token-count.ts";

/** The fraction of the ceiling for a completed opening request, and again for mid-conversation system messages. */
const RETAINED_FRACTION = 0.1;
/** The fraction of the ceiling for dependencies that a valid request can omit. */
const DEPENDENCY_FRACTION = 0.2;
/** The fraction for system messages that precede the first response, which extend the system prompt. */
const SETUP_FRACTION = 0.5;
/** The fraction of the free window for an open request with media, which may exceed the budget. */
const MEDIA_WINDOW_FRACTION = 0.5;
const MAX_TEMPLATE_LENGTH = 200;

/** The included messages, divided by a cut at `cutIndex` into folded and retained ones. */
export interface Partition {
  readonly cutIndex: number;
  /** Greater than `cutIndex` when user messages of the tail were moved before a retained system message. */
  readonly tailStartIndex: number;
  readonly messagesBeforeDigest: readonly ParsedMessage[];
  readonly messagesAfterDigest: readonly ParsedMessage[];
  readonly foldedMessages: readonly ParsedMessage[];
  /** `foldedMessages` without an earlier digest, which is only replaced. */
  readonly newlyFoldedMessages: readonly ParsedMessage[];
  /** The fold removes the open request, whose media the digest cannot quote. */
  readonly omitsOpenMedia: boolean;
  /** The estimate for the request after the fold, without its digest. */
  readonly retainedTokens: number;
}

/** `messages`, with the first of each group that differs only in numbers before all others. */
function sortRepeatsLast(messages: readonly ParsedMessage[]): ParsedMessage[] {
  const groups = Map.groupBy(messages, ({ message }) =>
    getMessageText(message).slice(0, MAX_TEMPLATE_LENGTH).replace(/\d+/g, "0"),
  );
  return [...new Set([...groups.values().flatMap((group) => group.slice(0, 1)), ...messages])];
}

/** The newest copy of each distinct system message in `messages` that is not stale, within its fraction of `ceiling`. */
function selectSystemMessages(
  projection: Projection,
  messages: readonly ParsedMessage[],
  { ceiling, isStale }: Pick<StaleText, "isStale"> & { readonly ceiling: number },
): ParsedMessage[] {
  const selectedByHash = new Map<string, ParsedMessage>();
  const remainingTokens = { setup: SETUP_FRACTION * ceiling, later: RETAINED_FRACTION * ceiling };
  // A recurring notice, such as the time, must not displace an instruction that was sent once.
  for (const parsed of sortRepeatsLast(messages.filter(({ message }) => message.role === "system").reverse())) {
    const { tokens } = getProjectedSize(projection, parsed);
    const pool = parsed.precedesFirstResponse && !projection.history.digestMessage ? "setup" : "later";
    if (parsed.droppable || selectedByHash.has(parsed.hash) || tokens > remainingTokens[pool] || isStale(parsed))
      continue;
    remainingTokens[pool] -= tokens;
    selectedByHash.set(parsed.hash, parsed);
  }
  return [...selectedByHash.values()];
}

/** Counts the leading `messages` that stay before the digest: the system prompt, and the opening within `tokenBudget`. */
function countOpeningMessages(
  projection: Projection,
  messages: readonly ParsedMessage[],
  { tokenBudget, hasReplacedText }: Pick<StaleText, "hasReplacedText"> & { readonly tokenBudget: number },
): number {
  let remainingTokens = tokenBudget;
  for (const [position, parsed] of messages.entries()) {
    if (parsed.index < projection.history.firstFoldableIndex) continue;
    remainingTokens -= getProjectedSize(projection, parsed).tokens;
    const isOpening =
      parsed.index === position && parsed.precedesFirstResponse && parsed.message.role === "user" && !parsed.digestTag;
    if (!isOpening || parsed.droppable || ((remainingTokens < 0 || hasReplacedText(parsed)) && !parsed.pinned))
      return position;
  }
  return messages.length;
}

/** Whether `request` fits its fraction of the window, and fits beside the messages that no fold or clip can remove. */
function fitsFreeWindow(draft: CheckpointDraft, limits: TokenLimits, request: ParsedMessage): boolean {
  const { projection, calibration } = draft;
  const { fixedTokens, includedMessages, history } = projection;
  if (request.tokenCount > MEDIA_WINDOW_FRACTION * (limits.maxInputTokens / calibration.scale - fixedTokens))
    return false;
  const newestStepIndex = findNewestStepIndex(history);
  const isRequired = ({ index, pinned, message: { role } }: ParsedMessage): boolean =>
    pinned || index === request.index || (index >= newestStepIndex && (role === "user" || role === "system"));
  const required = includedMessages.filter((parsed) => !parsed.isSystemPrompt && isRequired(parsed));
  return (
    fixedTokens + sumProjectedTokens(projection, required) <= computeSafeEstimate(draft, limits, limits.maxInputTokens)
  );
}

/** Clamps `requestedIndex` to the range from the end of the previous fold to the newest step, and cuts there. */
export function partitionMessages(draft: CheckpointDraft, limits: TokenLimits, requestedIndex: number): Partition {
  const { projection } = draft;
  const { history, fold } = projection;
  const { messages, digestMessage } = history;
  const previousFoldEndIndex = fold?.tailStartIndex ?? (digestMessage ? digestMessage.index + 1 : 0);
  const cutIndex = Math.min(Math.max(previousFoldEndIndex, requestedIndex), findNewestStepIndex(history));
  // Without a fold, `head` can be very long, so each pass that reads its elements blocks the event loop.
  const head = fold
    ? projection.includedMessages.filter(({ index }) => index < cutIndex).sort((a, b) => a.index - b.index)
    : messages.slice(0, cutIndex);
  const { openTurn, hasReplacedText, isStale } = findStaleText(history, limits.policy);
  const openRequest = findOpenRequest(openTurn);
  const ceiling = limits.ceiling / draft.calibration.scale;
  const maxOpenRequestTokens = ceiling / 4;
  // A digest can quote the text of the open request, but neither it nor recall returns media.
  const mediaRequest = openRequest && getMediaParts(openRequest.message).length > 0 ? openRequest : undefined;
  const isRetainable = (parsed: ParsedMessage): boolean =>
    parsed.tokenCount <= maxOpenRequestTokens || fitsFreeWindow(draft, limits, parsed);
  const retainedRequest = mediaRequest && isRetainable(mediaRequest) ? mediaRequest : undefined;

  const isOpeningRequired =
    (openTurn.requests[0] ?? openRequest)?.precedesFirstResponse || limits.policy.preset !== undefined;
  const openingBudget = Math.max(
    isOpeningRequired ? maxOpenRequestTokens : RETAINED_FRACTION * ceiling,
    retainedRequest?.precedesFirstResponse ? getProjectedSize(projection, retainedRequest).tokens : 0,
  );
  const openingCount = countOpeningMessages(projection, head, { tokenBudget: openingBudget, hasReplacedText });
  const candidates = head.slice(openingCount);

  // An earlier fold moved it before a system message, but it still belongs to the requested tail.
  const isInRequestedTail = (parsed: ParsedMessage): boolean =>
    parsed.index >= requestedIndex && !parsed.precedesFirstResponse;
  const mustRetain = (parsed: ParsedMessage): boolean =>
    !parsed.digestTag && (parsed.pinned || parsed === retainedRequest || isInRequestedTail(parsed));
  const retainable: ParsedMessage[] = [];
  let candidateTokens = 0;
  for (const parsed of candidates) {
    if (mustRetain(parsed) || parsed.message.role === "system") retainable.push(parsed);
    candidateTokens += getProjectedSize(projection, parsed).tokens;
  }
  const retained = addDependencies(
    history,
    cutIndex,
    [...retainable.filter(mustRetain), ...selectSystemMessages(projection, retainable, { ceiling, isStale })],
    DEPENDENCY_FRACTION * ceiling,
  );
  const retainedMessages = retained.size > 0 ? candidates.filter((parsed) => retained.has(parsed)) : [];
  const foldedMessages = retained.size > 0 ? candidates.filter((parsed) => !retained.has(parsed)) : candidates;
  const systemMessages = retainedMessages.filter(({ message }) => message.role === "system");

  // Providers accept a mid-conversation system message only between a user turn and its response.
  let tailStartIndex = cutIndex;
  while (systemMessages.length > 0 && messages[tailStartIndex]?.message.role === "user") tailStartIndex++;
  return {
    cutIndex,
    tailStartIndex,
    messagesBeforeDigest: head.slice(0, openingCount),
    messagesAfterDigest: [
      ...retainedMessages.filter(({ message }) => message.role !== "system"),
      ...messages.slice(cutIndex, tailStartIndex),
      ...systemMessages,
    ],
    foldedMessages,
    newlyFoldedMessages: digestMessage ? foldedMessages.filter((parsed) => parsed !== digestMessage) : foldedMessages,
    omitsOpenMedia: mediaRequest !== undefined && foldedMessages.includes(mediaRequest),
    retainedTokens:
      projection.tokens +
      (fold ? 0 : getPinnedMediaSize(history).tokens) -
      projection.insertedTokens -
      (fold?.tokenCount ?? 0) -
      (candidateTokens - sumProjectedTokens(projection, retainedMessages)),
  };
}
