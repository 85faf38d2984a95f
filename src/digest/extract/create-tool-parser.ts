import type { ToolTable } from "../../harnesses/registry.ts";
import type { CallPart, Message, ResultPart } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import type { PairingState } from "../../messages/pairing-state.ts";
import type { CountTokens } from "../digest-input.ts";
import { describeToolCall, type ToolCallDescription } from "./describe-tool-call.ts";
import {
  describeToolResult,
  stripEchoedLines,
  stripWrappers,
  type ToolResultDescription,
} from "./describe-tool-result.ts";
import { findChosenOptions } from "./find-chosen-options.ts";
import { findReceipt } from "./find-receipt.ts";
import { type IndexedText, indexLines } from "./index-lines.ts";
import { memoizeWeakly } from "./memoize-weakly.ts";
import { parseToolInput, type ToolInput } from "./parse-tool-input.ts";
import { splitOutput } from "./split-output.ts";

export interface ToolOptions {
  readonly tools?: ToolTable | undefined;
  /** Tool names or globs. */
  readonly retainTools?: readonly string[] | undefined;
  readonly dropTools?: readonly string[] | undefined;
}

/** Parses calls and results on first use and caches the results. */
export interface ToolParser {
  describeCall(call: CallPart): ToolCallDescription;
  parseInput(call: CallPart): ToolInput;
  describeResult(result: ResultPart, description: ToolCallDescription): ToolResultDescription;
  parseOutput(result: ResultPart, description: ToolCallDescription): IndexedText;
  /** The lines of `result` with its outcome and the ids that it returned. */
  parseReceipt(result: ResultPart, description: ToolCallDescription): IndexedText;
  /** The options of a question that its `answer` names. Alone, another option would read as the decision. */
  parseChosenOptions(call: CallPart, answer: ToolResultDescription): IndexedText;
  /** Removes the descriptions of the calls and results of `message` from the cache. */
  evictDescriptions(message: Message): void;
  /** Parses the calls of `source` in advance, and its results if it has a `pairing`. */
  prewarmToolParts(source: NumberedMessage & { readonly pairing?: PairingState }): void;
}

/** Returns the cached value for `key`, which holds `text`, or caches the result of `parseValue`. */
type ParseCache = <Value extends IndexedText | ToolInput>(key: object, text: string, parseValue: () => Value) => Value;

/** In a glob, `*` matches any text and `?` one character. A name also matches without a namespace such as `mcp__files__`. */
function createNameMatcher(globs: readonly string[] = []): (name: string) => boolean {
  const translateGlob = (glob: string): string =>
    glob.replace(/\*+|\?|[^*?]+/g, (part) => (part.startsWith("*") ? ".*" : part === "?" ? "." : RegExp.escape(part)));
  const pattern = new RegExp(`(?:^|__)(?:${globs.map(translateGlob).join("|")})$`, "i");
  return (name) => globs.length > 0 && pattern.test(name.slice(0, 200));
}

export function createToolParser(options: ToolOptions, countTokens: CountTokens, getOrParse: ParseCache): ToolParser {
  const callCache = new WeakMap<CallPart, ToolCallDescription>();
  const resultCache = new WeakMap<ResultPart, { description: ToolCallDescription; output: ToolResultDescription }>();
  const isRetainedTool = createNameMatcher(options.retainTools);
  const isDroppedTool = createNameMatcher(options.dropTools);
  const describeCall = (call: CallPart): ToolCallDescription => callCache.getOrInsertComputed(call, buildDescription);
  function buildDescription(call: CallPart): ToolCallDescription {
    const isRetained = isRetainedTool(call.name);
    return Object.assign(describeToolCall(call, options.tools), {
      isRetained,
      isDropped: !isRetained && isDroppedTool(call.name),
    });
  }
  const indexReceipt = memoizeWeakly(({ text }: ToolResultDescription) =>
    indexLines(
      findReceipt(stripWrappers(text)).map((line) => ({ text: line, kind: "record", followsGap: true })),
      countTokens,
    ),
  );
  const parseInput = (call: CallPart): ToolInput =>
    getOrParse(call, call.arguments, () => parseToolInput(call, describeCall(call), countTokens));

  /** A result's meaning depends on the call, so a cached one is valid only for the same `description`. */
  function describeResult(result: ResultPart, description: ToolCallDescription): ToolResultDescription {
    const cached = resultCache.get(result);
    if (cached?.description === description) return cached.output;
    const output = describeToolResult(result, description);
    resultCache.set(result, { description, output });
    return output;
  }

  function parseOutput(result: ResultPart, description: ToolCallDescription): IndexedText {
    const output = describeResult(result, description);
    const isFile = description.kind === "read" && output.isEffective;
    const isAppliedEdit = description.toolKind === "update" && output.status.state === "succeeded";
    return getOrParse(output, result.text, () => {
      const text = stripWrappers(output.text);
      const rawLines = splitOutput(isAppliedEdit ? stripEchoedLines(text) : text, isFile);
      return indexLines(rawLines, countTokens, { collectMentions: true });
    });
  }

  return {
    describeCall,
    parseInput,
    describeResult,
    parseOutput,
    parseReceipt: (result, description) => indexReceipt(describeResult(result, description)),
    parseChosenOptions: (call, { text }) => indexLines(findChosenOptions(call, text), countTokens),
    evictDescriptions(message): void {
      for (const part of message.parts) {
        if (part.type === "call") callCache.delete(part);
        if (part.type === "result") resultCache.delete(part);
      }
    },
    prewarmToolParts({ message, pairing }): void {
      let resultIndex = 0;
      for (const part of message.parts) {
        if (part.type === "call") parseInput(part);
        if (part.type !== "result") continue;
        const call = pairing?.answeredCalls[resultIndex++];
        if (call) parseOutput(part, describeCall(call));
      }
    },
  };
}
