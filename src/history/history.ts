import { hashStrings } from "../util/hash-strings.ts";
import { isExpired } from "./is-expired.ts";
import { listSpecialMessages, type ParsedMessage } from "./parsed-message.ts";
import type { SystemAndTools } from "./system-and-tools.ts";
import type { AttributionOptions } from "./text-rules.ts";

/** The client's messages, parsed. */
export interface History {
  readonly nativeMessages: readonly unknown[];
  readonly messages: readonly ParsedMessage[];
  readonly systemAndTools: SystemAndTools;
  /** Covers the system prompt, whether it is a field of the request or its leading messages. */
  readonly systemPromptHash: string;
  /** For recall, which may receive the messages without their system prompt, and sends no summary. */
  readonly ignoresSystemPrompt?: boolean;
  /** The estimate for the whole request. */
  readonly tokenCount: number;
  /** The first index after the system prompt and the provider's own compaction block. */
  readonly firstFoldableIndex: number;
  /** Messages before this index, except the system prompt, cost nothing: the provider has compacted them. */
  readonly firstBilledIndex: number;
  /** The message that contains an earlier digest. */
  readonly digestMessage: ParsedMessage | undefined;
  /** The messages that contain a clip marker. */
  readonly markedMessages: readonly ParsedMessage[];
  readonly attributionOptions: AttributionOptions;
  /** Stored messages that alignment has inserted, because the client dropped them. */
  readonly restoredRange?: { readonly startIndex: number; readonly count: number };
  /** This process has parsed an earlier request of the conversation. */
  readonly wasCached: boolean;
  /** The messages appended since this process last saw the conversation. Empty if it never did. */
  readonly appendedMessages: readonly ParsedMessage[];
  /** A WeakMap key that is stable across a conversation's requests. A branch may inherit it, so verify cached values. */
  readonly cacheKey: object;
}

/** Identifies a history up to and including `index`. */
export type HistoryPrefix = Pick<ParsedMessage, "index" | "prefixHash">;

type HistoryTotals = Pick<
  History,
  "tokenCount" | "firstFoldableIndex" | "firstBilledIndex" | "digestMessage" | "markedMessages"
>;

export function computeHistoryTotals(
  messages: readonly ParsedMessage[],
  systemAndTools: SystemAndTools,
): HistoryTotals {
  const specialMessages = listSpecialMessages(messages);
  const compactionBlock = specialMessages.findLast(({ message }) => message.providerCompaction);
  const firstBilledIndex = compactionBlock?.index ?? 0;
  let firstFoldableIndex =
    ((compactionBlock ?? specialMessages.findLast(({ isSystemPrompt }) => isSystemPrompt))?.index ?? -1) + 1;
  while (compactionBlock && messages[firstFoldableIndex]?.pairing.startsStep === false) firstFoldableIndex++;

  let tokenCount = systemAndTools.systemTokens + systemAndTools.toolTokens;
  tokenCount += (messages.at(-1)?.cumulativeTokens ?? 0) - (messages[firstBilledIndex - 1]?.cumulativeTokens ?? 0);
  for (const parsed of specialMessages) {
    if (parsed.isSystemPrompt) tokenCount += parsed.tokenCount;
    if ((parsed.isSystemPrompt || parsed.index >= firstBilledIndex) && isExpired({ messages }, parsed))
      tokenCount -= parsed.tokenCount;
  }
  const digestMessage = specialMessages.find(({ digestTag, index }) => digestTag && index >= firstBilledIndex);
  const markedMessages = specialMessages.filter(({ hasClipMarker }) => hasClipMarker);
  return { tokenCount, firstFoldableIndex, firstBilledIndex, digestMessage, markedMessages };
}

const EMPTY_SYSTEM_PROMPT_HASH = hashStrings([hashStrings([""])]);

export function hasSystemPrompt({ systemPromptHash }: Pick<History, "systemPromptHash">): boolean {
  return systemPromptHash !== EMPTY_SYSTEM_PROMPT_HASH;
}

export function hasPrefix({ messages }: History, { index, prefixHash }: HistoryPrefix): boolean {
  return messages[index]?.prefixHash === prefixHash;
}

/** Changes when a message is added or replaced, or when the size of the system prompt or the tools changes. */
export function getHistorySignature({ messages, tokenCount }: History): string {
  return `${messages.at(-1)?.prefixHash} ${tokenCount}`;
}

/** The start index of each response, newest first. Each is where an earlier request ended. */
export function findResponseIndexes({ messages }: History, { minIndex = 0, maxCount = Infinity }): number[] {
  const indexes: number[] = [];
  for (let index = messages.length - 1; index >= minIndex && indexes.length < maxCount; index--) {
    if (messages[index]?.message.role === "assistant" && messages[index - 1]?.message.role !== "assistant") {
      indexes.push(index);
    }
  }
  return indexes;
}
