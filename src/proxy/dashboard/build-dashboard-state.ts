import type { AttemptSummary, ConversationSummary, DashboardState } from "../../ui/dashboard/dashboard-data.ts";
import type { ValuePair } from "../../ui/view-data.ts";
import type { RecordedAttempt } from "./attempt-record.ts";
import type { ConversationLog } from "./conversation-log.ts";
import type { DashboardLog } from "./dashboard-log.ts";

const ZERO: ValuePair = { compacted: 0, uncompacted: 0 };
/** A conversation counts as active for this long before the newest request of any. */
const ACTIVE_DURATION_MS = 10 * 60_000;

const addPairs = (a: ValuePair, b: ValuePair): ValuePair => ({
  compacted: a.compacted + b.compacted,
  uncompacted: a.uncompacted + b.uncompacted,
});

const isBilled = ({ status = 200, retryReason }: RecordedAttempt): boolean =>
  status > 0 && status < 400 && retryReason === undefined;

const findCostUnit = ({ attempts }: ConversationLog): "usd" | "tokens" =>
  attempts.findLast(({ cost }) => cost)?.cost?.unit ?? "tokens";

/** Costs in another unit, from before a change of model, cannot be added. */
function getCost(attempt: RecordedAttempt, unit: string): ValuePair {
  const { cost } = attempt;
  if (cost?.unit !== unit || !isBilled(attempt)) return ZERO;
  return { compacted: cost.withFoldback, uncompacted: cost.withoutFoldback };
}

function summarizeConversation(conversation: ConversationLog): ConversationSummary {
  const { id, title, model, attempts, firstNumber } = conversation;
  const costUnit = findCostUnit(conversation);
  return {
    id,
    title,
    model,
    costUnit,
    updatedAt: attempts.at(-1)?.sentAt ?? 0,
    requestCount: firstNumber - 1 + attempts.length,
    foldCount: attempts.filter(({ isFold }) => isFold).length,
    newestTokens: attempts.at(-1)?.tokens ?? ZERO,
    totalTokens: attempts.filter(isBilled).reduce((sum, { tokens }) => addPairs(sum, tokens), ZERO),
    totalCost: attempts.reduce((sum, attempt) => addPairs(sum, getCost(attempt, costUnit)), ZERO),
  };
}

function summarizeAttempts(conversation: ConversationLog): AttemptSummary[] {
  const costUnit = findCostUnit(conversation);
  let cumulativeCost = ZERO;
  return conversation.attempts.map((attempt) => {
    const { id, fields, cost, ...summary } = attempt;
    cumulativeCost = addPairs(cumulativeCost, getCost(attempt, costUnit));
    return { ...summary, cumulativeCost };
  });
}

/** An agent also makes short side requests, so the default is the active conversation that has sent the most tokens. */
function findDefaultId(conversations: readonly ConversationSummary[]): string | undefined {
  const activeSince = (conversations[0]?.updatedAt ?? 0) - ACTIVE_DURATION_MS;
  const active = conversations.filter(({ updatedAt }) => updatedAt >= activeSince);
  return active.sort((a, b) => b.totalTokens.uncompacted - a.totalTokens.uncompacted)[0]?.id;
}

export function buildDashboardState(
  log: DashboardLog,
  { conversationId, isShadow }: { readonly conversationId: string | undefined; readonly isShadow: boolean },
): DashboardState {
  const conversations = [...log.conversations.values()].map(summarizeConversation).reverse();
  const selected = log.conversations.get(conversationId ?? findDefaultId(conversations) ?? "");
  return {
    version: log.version,
    unreadRequestCount: log.unreadRequestCount,
    isShadow,
    conversations,
    selected: selected && {
      id: selected.id,
      storedId: [...selected.storedIds].at(-1),
      firstNumber: selected.firstNumber,
      attempts: summarizeAttempts(selected),
    },
  };
}
