import { LRUCache } from "lru-cache";
import type { Result } from "../compactor/compactor.ts";

export const UNMATCHED_RECALL_TEXT =
  "This call could not be matched to its conversation, so nothing was read. Try once more, or go on without it.";

/** A tool runs immediately after the response that calls it, unless it requires human approval. */
const EXECUTION_TIMEOUT_MS = 2_000;
const PENDING_TTL_MS = 15 * 60_000;
const MAX_PENDING_CALLS = 1_000;

export interface RecallCall {
  readonly callId: string | undefined;
  readonly query: Exclude<Parameters<Result<unknown>["recall"]>[0], string>;
  /** The framework's conversation id, if it has one. */
  readonly threadId?: unknown;
}

interface PendingRecallCall {
  result: Result<unknown> | undefined;
  readonly registeredAt: number;
}

const pendingCallsByKey = new LRUCache<string, PendingRecallCall[]>({ max: MAX_PENDING_CALLS, ttl: PENDING_TTL_MS });

/**
 * Associates `call` with `result`, because a tool does not receive the model call that requested it. Some servers reuse
 * call ids across conversations, so identical calls are serialized. If that times out, none of them is resolved until
 * all have run.
 */
export async function registerRecallCall(call: RecallCall, result: Result<unknown>): Promise<void> {
  const key = computeCallKey(call);
  const deadline = Date.now() + EXECUTION_TIMEOUT_MS;
  while (
    Date.now() < deadline &&
    getPendingCalls(key, EXECUTION_TIMEOUT_MS).some((pending) => pending.result !== result)
  ) {
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  pendingCallsByKey.set(key, [{ result, registeredAt: Date.now() }, ...getPendingCalls(key, PENDING_TTL_MS)]);
}

/** `savedAnswer` is the call's answer, if the framework's state has it. */
export async function resolveRecallCall(call: RecallCall, savedAnswer?: string): Promise<string> {
  const key = computeCallKey(call);
  const [newest, ...others] = getPendingCalls(key, PENDING_TTL_MS);
  if (others.length > 0) pendingCallsByKey.set(key, others);
  else pendingCallsByKey.delete(key);
  if (newest?.result && others.every(({ result }) => result === newest.result))
    return savedAnswer ?? newest.result.recall(call.query);
  // The removed entry may belong to another conversation, so the remaining entries are ambiguous too.
  for (const pending of others) pending.result = undefined;
  return savedAnswer ?? UNMATCHED_RECALL_TEXT;
}

function getPendingCalls(key: string, maxAgeMs: number): PendingRecallCall[] {
  return (pendingCallsByKey.get(key) ?? []).filter(({ registeredAt }) => Date.now() - registeredAt < maxAgeMs);
}

export function computeCallKey({ callId, query: { id, query, page, lines }, threadId }: RecallCall): string {
  return JSON.stringify([threadId, callId, id, query, page, lines]);
}
