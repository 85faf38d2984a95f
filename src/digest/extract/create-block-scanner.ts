import { linkToolCalls } from "../../history/link-tool-calls.ts";
import { hasPart } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import { findRepeatFacts, type RepeatFacts } from "./collapse-repeats.ts";
import type { PartParser } from "./create-part-parser.ts";
import type { TextFacts } from "./scan-text-facts.ts";
import { scanToolFacts, type ToolFacts } from "./tool-facts.ts";
import type { UserText } from "./user-text.ts";
import { hasText } from "./visit-newest-first.ts";

/** A message with human text, injected text or media. */
export interface UserMessage extends RepeatFacts, Omit<UserText, "hasReport"> {
  readonly response?: undefined;
  readonly source: NumberedMessage;
  readonly number: number;
  /** The index in its block. */
  readonly offset: number;
}

/** A user's message, or the last response before one. A fold reads these instead of the messages themselves. */
type TurnBoundary = UserMessage | { readonly response: NumberedMessage };

/** The facts that a fold needs from a range of messages, however old. Lists other than `sources` are newest first. */
export interface Block {
  readonly sources: readonly NumberedMessage[];
  readonly turnBoundaries: readonly TurnBoundary[];
  readonly toolFacts: ToolFacts;
  readonly textFacts: TextFacts;
  readonly tokenCount: number;
}

const BLOCK_LENGTH = 256;
/** A digest quotes few messages before the newest of this many, so a scan leaves no cache entries for them. */
const MAX_CACHED_MESSAGES = 8 * BLOCK_LENGTH;

function buildUserMessage(source: NumberedMessage, offset: number, userText: UserText): UserMessage {
  const { humanText, injectedText, speaker, hasToolOutput, hasAttachment } = userText;
  const { textHash, mayBeScheduled } = findRepeatFacts(humanText);
  const { number } = source;
  return {
    source,
    number,
    offset,
    humanText,
    injectedText,
    speaker,
    hasToolOutput,
    hasAttachment,
    textHash,
    mayBeScheduled,
  };
}

function* scanBlock(sources: readonly NumberedMessage[], parser: PartParser): Interruptible<Block> {
  const turnBoundaries: TurnBoundary[] = [];
  let tokenCount = 0;
  for (const [offset, source] of [...sources.entries()].reverse()) {
    const { role } = source.message;
    if (source.droppable) continue;
    if (role !== "system") tokenCount += source.tokenCount;
    if (role === "assistant") {
      if (!turnBoundaries.at(-1)?.response) turnBoundaries.push({ response: source });
    } else if (role === "user" || hasText(source)) {
      const userText = parser.splitUserText(source.message);
      if (userText.humanText || userText.injectedText || hasPart(source.message.parts, "media"))
        turnBoundaries.push(buildUserMessage(source, offset, userText));
    }
  }
  const executions = linkToolCalls(sources);
  // A block has no length limit within a step, which may have thousands of calls.
  yield;
  const toolFacts = scanToolFacts(sources, executions, parser);
  yield;
  return {
    sources,
    turnBoundaries,
    toolFacts,
    textFacts: parser.scanTextFacts(sources, executions),
    tokenCount,
  };
}

/** Unlike `===`, `Object.is` does not dereference its operands, which dominates the cost in a long history. */
const isSameMessage = (a: NumberedMessage, b: NumberedMessage | undefined): boolean =>
  Object.is(a, b) ||
  (a.message === b?.message && a.number === b.number && a.droppable === b.droppable && a.tokenCount === b.tokenCount);

/** Splits a history into blocks at step boundaries. Blocks are cached, so a fold scans only new messages. */
export function createBlockScanner(
  parser: PartParser,
): (messages: readonly NumberedMessage[]) => Interruptible<Block[]> {
  const blockCache = new WeakMap<object, Block>();
  return function* scanBlocks(messages) {
    const blocks: Block[] = [];
    const getRole = (index: number): string | undefined => messages[index]?.message.role;
    for (let start = 0; start < messages.length;) {
      let end = Math.min(start + BLOCK_LENGTH, messages.length);
      while (getRole(end) === "tool" || (getRole(end) === "assistant" && getRole(end - 1) === "assistant")) end++;
      const { message } = messages[start] as NumberedMessage;
      let block = blockCache.get(message);
      if (
        block?.sources.length !== end - start ||
        !block.sources.every((source, offset) => isSameMessage(source, messages[start + offset]))
      ) {
        block = yield* scanBlock(messages.slice(start, end), parser);
        blockCache.set(message, block);
        if (end < messages.length - MAX_CACHED_MESSAGES)
          for (const source of block.sources) parser.evictMessage(source.message);
        yield;
      }
      blocks.push(block);
      start = end;
    }
    return blocks;
  };
}
