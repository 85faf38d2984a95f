import { getVisibleText, type MeasuredMessage, normalizeWhitespace } from "./measured-message.ts";
import type { RecordedRequest } from "./recording.ts";
import type { ReplayCounters } from "./replay-metrics.ts";
import type { SentRequest } from "./request-tracker.ts";
import type { UserMessageRetention } from "./user-message-tracker.ts";

/** A recorded request, and the request that the compactor produced from it. */
interface ReplayedRequest {
  readonly recorded: RecordedRequest;
  readonly sent: SentRequest;
  readonly tokenLimit: number;
}

/** A step larger than this, or than a quarter of the limit, may be clipped. */
const MAX_UNCLIPPED_STEP_TOKENS = 8_000;

function lacksNewestMessage(originals: readonly MeasuredMessage[], request: ReplayedRequest): boolean {
  const { recorded, sent, tokenLimit } = request;
  const newest = originals[recorded.messageCount - 1];
  if (!newest || newest === sent.messages.at(-1)) return false;
  let stepIndex = recorded.messageCount - 1;
  while (stepIndex > 0 && originals[stepIndex]?.message.role === "tool") stepIndex--;
  const step = originals.slice(stepIndex, recorded.messageCount);
  const stepTokenCount = step.reduce((sum, { tokenCount }) => sum + tokenCount, 0);
  if (stepTokenCount > Math.min(tokenLimit / 4, MAX_UNCLIPPED_STEP_TOKENS)) return false;
  return !sent.containsText(normalizeWhitespace(getVisibleText(newest.message)));
}

const startsWithUser = (messages: readonly MeasuredMessage[]): boolean =>
  messages.find(({ message }) => message.role !== "system")?.message.role === "user";

/** Returns the reason why the agent could not have used `request`. `originals` is the whole transcript. */
export function findRequestError(originals: readonly MeasuredMessage[], request: ReplayedRequest): string | undefined {
  const { sent, tokenLimit } = request;
  if (sent.pairingError) return sent.pairingError;
  if (sent.tokenCount > tokenLimit) return `It has ${sent.tokenCount} tokens, and the limit is ${tokenLimit}.`;
  if (startsWithUser(originals) && !startsWithUser(sent.messages)) return "It does not open with the user's message.";
  return lacksNewestMessage(originals, request) ? "It lacks the newest message." : undefined;
}

/** Adds to `counters` the fraction of each kind of required content that the sent request lacks. */
export function countMissingContent(
  counters: ReplayCounters,
  { recorded, sent, tokenLimit }: ReplayedRequest,
  { retainedCount }: UserMessageRetention,
): void {
  const { requiredContent } = recorded;
  const computeLoss = (texts: readonly string[]): number => 1 - texts.filter(sent.containsText).length / texts.length;
  if (requiredContent.names.length > 0) {
    counters.reusedNameCount += requiredContent.names.length;
    counters.reuseSampleCount++;
    counters.reuseLossSum += computeLoss(requiredContent.names);
  }
  // A request that exceeds the limit gets no credit for the content that it retains.
  if (recorded.tokenCount <= tokenLimit || sent.tokenCount > tokenLimit) return;
  for (const kind of ["names", "lines"] as const) {
    const texts = requiredContent[kind];
    if (texts.length === 0) continue;
    counters[`${kind}SampleCount`]++;
    counters[`${kind}LossSum`] += computeLoss(texts);
  }
  if (requiredContent.userMessageCount === 0) return;
  counters.userMessagesSampleCount++;
  counters.userMessagesLossSum += 1 - retainedCount / requiredContent.userMessageCount;
}
