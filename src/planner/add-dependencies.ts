import type { History } from "../history/history.ts";
import { isExpired } from "../history/is-expired.ts";
import { listSpecialMessages, type ParsedMessage } from "../history/parsed-message.ts";
import { getStep } from "../history/steps.ts";

/** The newest message before `cutIndex` that loads each tool, newest first. */
function findToolLoads({ messages }: History, cutIndex: number): number[] {
  const indexByTool = new Map<string, number>();
  for (const { index, message } of listSpecialMessages(messages)) {
    for (const name of message.loadedTools ?? []) indexByTool.set(name, index);
  }
  return [...new Set(indexByTool.values())].filter((index) => index < cutIndex).sort((a, b) => b - a);
}

/**
 * `messages`, and all before `cutIndex` that the request depends on, in whole steps. Calls with a partial result and
 * the newest delegated task, if encrypted, are required. Asynchronous calls, loaded tools and other tasks share
 * `tokenBudget`, because the request is valid without them.
 */
export function addDependencies(
  history: History,
  cutIndex: number,
  messages: readonly ParsedMessage[],
  tokenBudget: number,
): Set<ParsedMessage> {
  const head = history.messages.slice(0, cutIndex);
  const specialMessages = listSpecialMessages(head);
  const lastResultIndexByCall = new Map(
    specialMessages.flatMap(({ index, pairing }) => pairing.lateResults.map(({ call }) => [call, index] as const)),
  );
  const retained = new Set<ParsedMessage>();

  /** The step at `index` and those that complete its calls, without the messages that are already retained. */
  function collectSteps(index: number): ParsedMessage[] {
    if (retained.has(head[index] as ParsedMessage)) return [];
    const collected = new Set(getStep(history, index));
    for (const { message } of collected) {
      for (const part of message.parts) {
        const resultIndex = part.type === "call" ? lastResultIndexByCall.get(part) : undefined;
        const result = head[resultIndex ?? -1];
        if (!result || collected.has(result) || retained.has(result)) continue;
        for (const parsed of getStep(history, result.index)) collected.add(parsed);
      }
    }
    return [...collected].filter((parsed) => parsed.index < cutIndex && !retained.has(parsed));
  }
  const retain = (step: readonly ParsedMessage[]): void => {
    for (const parsed of step) retained.add(parsed);
  };

  const runningCalls = head.at(-1)?.pairing.runningCalls ?? [];
  const getRunningIndexes = (isAsync: boolean): number[] =>
    runningCalls.filter(({ call }) => Boolean(call.isAsync) === isAsync).map(({ callIndex }) => callIndex);
  const taskIndexes = specialMessages.filter(({ message }) => message.isDelegatedTask).map(({ index }) => index);
  const newestTaskIndexes = taskIndexes.splice(-1);
  const encryptedTaskIndexes = newestTaskIndexes.filter((index) =>
    head[index]?.message.parts.some(({ type }) => type === "opaque"),
  );
  const isStandalone = ({ message, pinned }: ParsedMessage): boolean => message.role === "system" && !pinned;
  const requiredIndexes = messages.filter((parsed) => !isStandalone(parsed)).map(({ index }) => index);
  for (const index of [...requiredIndexes, ...getRunningIndexes(false), ...encryptedTaskIndexes])
    retain(collectSteps(index));

  let remainingTokens = tokenBudget;
  const optionalIndexes = [
    ...newestTaskIndexes,
    ...taskIndexes.splice(0, 1),
    ...getRunningIndexes(true).reverse(),
    ...findToolLoads(history, cutIndex),
    ...taskIndexes.reverse(),
  ];
  for (const index of optionalIndexes) {
    const steps = collectSteps(index);
    const tokenCount = steps.reduce((sum, parsed) => sum + parsed.tokenCount, 0);
    if (tokenCount > remainingTokens) continue;
    remainingTokens -= tokenCount;
    retain(steps);
  }
  retain(messages.filter((parsed) => isStandalone(parsed) && !isExpired(history, parsed)));
  return retained;
}
