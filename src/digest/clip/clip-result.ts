import type { CallPart } from "../../messages/message.ts";
import { type Interruptible, runToCompletion } from "../../util/yield-to-event-loop.ts";
import type { CountTokens } from "../digest-input.ts";
import { describeToolCall } from "../extract/describe-tool-call.ts";
import { isSourceCode } from "../extract/split-output.ts";
import { truncateMiddle } from "../extract/text.ts";
import { createTextClipper, findJsonClipper, toClipper } from "./create-clipper.ts";
import type { Clipper } from "./create-line-clipper.ts";

interface ClipInput {
  readonly text: string;
  /** The call that returned `text`. */
  readonly call?: CallPart | undefined;
  readonly tokenBudget: number;
  readonly countTokens: CountTokens;
}

/** Real text never exceeds this average, so a longer text is over its budget without being counted. */
const MAX_CHARACTERS_PER_TOKEN = 16;
const SEARCH_ITERATIONS = 6;

const fitsBudget = (text: string, tokenBudget: number, countTokens: CountTokens): boolean =>
  text.length <= tokenBudget * MAX_CHARACTERS_PER_TOKEN && countTokens(text) <= tokenBudget;

/** Searches for the longest output of `clipToLength` within `tokenBudget`. Returns "" if none fits. */
function* clipToBudget(clipToLength: Clipper, tokenBudget: number, countTokens: CountTokens): Interruptible<string> {
  let bestText = "";
  let length = 3.5 * tokenBudget;
  for (let iteration = 0; length >= 1 && (iteration < SEARCH_ITERATIONS || bestText === ""); iteration++) {
    yield;
    const text = (yield* clipToLength(Math.floor(length))).toWellFormed();
    const tokenCount = Math.max(1, countTokens(text));
    if (tokenCount <= tokenBudget && text.length > bestText.length) bestText = text;
    if (tokenCount <= tokenBudget && tokenCount > 0.9 * tokenBudget) break;
    length *= Math.min((0.97 * tokenBudget) / tokenCount, iteration < SEARCH_ITERATIONS ? 2 : 0.7);
  }
  return bestText;
}

/** Removes the middle of `text` if it exceeds `tokenBudget`. */
export function clipText(text: string, tokenBudget: number, countTokens: CountTokens): string {
  if (fitsBudget(text, tokenBudget, countTokens)) return text;
  return runToCompletion(
    clipToBudget(
      toClipper((length) => truncateMiddle(text, length)),
      tokenBudget,
      countTokens,
    ),
  );
}

/** Clips one result to a token budget. */
export type ResultClipper = (tokenBudget: number) => Interruptible<string>;

/**
 * Clips by content type: a log to its failures, a diff to its files, code to whole lines, JSON to its structure.
 * `text` is scanned once, however many budgets are tried.
 */
export function createResultClipper({ text, call, countTokens }: Omit<ClipInput, "tokenBudget">): ResultClipper {
  const isFile = call !== undefined && describeToolCall(call, undefined).kind === "read";
  const isSourceFile = isFile && !/\.(?:log|txt|out)\b/.test(call.arguments);
  // An edit must match a file's lines exactly, so only a single-line file is reformatted as JSON.
  let mayBeJson = !(isFile && text.trimEnd().includes("\n"));
  let clipJson: Clipper | undefined;
  let clipLines: Clipper | undefined;
  return function* clipToTokens(tokenBudget) {
    if (fitsBudget(text, tokenBudget, countTokens)) return text;
    if (mayBeJson) clipJson ??= yield* findJsonClipper(text);
    mayBeJson = clipJson !== undefined;
    const json = clipJson && (yield* clipToBudget(clipJson, tokenBudget, countTokens));
    if (json) return json;
    clipLines ??= yield* createTextClipper(text, isSourceFile ? "file" : isSourceCode(text) ? "code" : "log");
    return (yield* clipToBudget(clipLines, tokenBudget, countTokens)) || clipText(text, tokenBudget, countTokens);
  };
}

export const clipResult = (input: ClipInput): Interruptible<string> => createResultClipper(input)(input.tokenBudget);
