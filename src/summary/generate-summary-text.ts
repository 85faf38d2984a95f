import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { SummaryReply } from "../providers/summarizer.ts";
import { findInputOverflow, isThrottled } from "../providers/summarizer-error.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import { capSummary, capTokens } from "./cap-summary.ts";
import { isDegenerate } from "./is-degenerate.ts";
import { normalizeSummaryReply, parseSummaryReply } from "./parse-summary-reply.ts";
import { type PromptOptions, renderInContextInstruction, renderTranscriptPrompt } from "./prompt.ts";
import { redactTask } from "./redact-task.ts";
import { renderTranscript } from "./render-transcript.ts";
import { computeAffordableTokens } from "./summary-cost.ts";
import { computeSummaryLimits, type SummaryLimits, sumTokens } from "./summary-limits.ts";
import type { SummaryTask } from "./summary-task.ts";

/** A longer range is sampled, so that a history of any size needs at most this many calls. */
const MAX_CHUNK_COUNT = 4;
const MAX_OVERFLOW_RETRIES = 3;
/** A safety margin, because the summarizer's tokenizer differs from `countTokens`. */
const USABLE_WINDOW_FRACTION = 0.75;
/** The tokens that an in-context request may append, as a fraction of the cached conversation. */
const MAX_UNCACHED_FRACTION = 0.06;

/** Calls the summarizer for one summary. Rejects if no response is usable. */
export async function generateSummaryText(task: SummaryTask): Promise<string> {
  const { options, input, learnedWindows } = task;
  const model = options.model ?? input.model ?? "";
  const computeLimits = (summaryWindow = options.summaryWindow): SummaryLimits =>
    computeSummaryLimits({ ...options, summaryWindow }, input, task.isAwaited);
  if (canSummarizeInContext(task)) {
    try {
      return await summarizeInContext(task, computeLimits());
    } catch (error) {
      task.signal.throwIfAborted();
      if (isThrottled(error)) throw error;
    }
  }
  const transcriptTask = requiresRedaction(task) ? await redactTask(task) : task;
  let limits = computeLimits(learnedWindows.get(model));
  for (let retryCount = 0; ; retryCount++) {
    try {
      const text = await summarizeTranscript(transcriptTask, limits);
      if (retryCount > 0) learnedWindows.set(model, limits.window);
      return text;
    } catch (error) {
      const overflow = findInputOverflow(error);
      if (!overflow || retryCount === MAX_OVERFLOW_RETRIES) throw error;
      const rejectedTokens = Math.min(limits.window, sumTokens(task.range) + limits.maxResponseTokens);
      limits = computeLimits(overflow.limit && overflow.limit < limits.window ? overflow.limit : rejectedTokens / 2);
    }
  }
}

/** Only the request's own model has already received the text. Behind a gateway, another model may be another vendor's. */
function requiresRedaction({ options, summarizer, input }: SummaryTask): boolean {
  const isOwnModel =
    summarizer.summarize === input.defaultSummarizer?.summarize && (options.model ?? input.model) === input.model;
  return options.redactSecrets !== false && !isOwnModel;
}

/** The request must contain at least half of `range` and no droppable message, and no option may cap the input. */
function canSummarizeInContext({ options, summarizer, input, range, isAwaited }: SummaryTask): boolean {
  return (
    // An in-context request is sent after the caller's request, which would itself be awaiting the summary.
    !isAwaited &&
    summarizer.summarizeInContext !== undefined &&
    input.request !== undefined &&
    options.maxTranscriptChars === undefined &&
    options.summaryWindow === undefined &&
    !input.messages.some(({ droppable, number }) => droppable && number >= input.firstUnfoldedNumber) &&
    sumTokens(range.filter(({ number }) => number < input.firstUnfoldedNumber)) <= sumTokens(range) / 2
  );
}

async function summarizeInContext(task: SummaryTask, limits: SummaryLimits): Promise<string> {
  const { options, summarizer, input, baseSummary, range, countTokens, clipResult, signal } = task;
  const { maxResultChars, maxResponseTokens } = limits;
  const promptOptions = buildPromptOptions(task, limits);
  const baseText = baseSummary?.through === input.previousSummary?.through ? undefined : baseSummary?.text;
  const unfoldedTokens = sumTokens(input.messages.filter(({ number }) => number >= input.firstUnfoldedNumber));
  const instructionTokens = countTokens(renderInContextInstruction(promptOptions, { baseText, transcript: "" }));
  const maxTokens = MAX_UNCACHED_FRACTION * unfoldedTokens - instructionTokens;
  // Messages that arrived between the last summary and its fold would otherwise appear only in the digest.
  const folded = range.filter(({ number }) => number < input.firstUnfoldedNumber);
  const transcript = await runInSlices(
    renderTranscript(folded, {
      maxTokens,
      attributionOptions: options,
      maxChars: Infinity,
      maxResultChars,
      countTokens,
      clipResult,
      describeExecution: task.describeExecution,
    }),
  );
  const instruction = renderInContextInstruction(promptOptions, { baseText, transcript });
  const response = await summarizer.summarizeInContext?.({
    request: input.request,
    instruction,
    maxTokens: maxResponseTokens,
    signal,
  });
  return parseResponse(response, { task, limits, prompt: instruction, cachedTokens: input.requestTokens ?? 0 });
}

async function summarizeTranscript(task: SummaryTask, limits: SummaryLimits): Promise<string> {
  const { options, summarizer, input, baseSummary, range, countTokens, clipResult, signal } = task;
  const { maxSummaryTokens, maxResponseTokens, maxResultChars } = limits;
  const maxTranscriptTokens = Math.min(limits.maxTranscriptTokens, computeAffordableTokens(task));
  const promptOptions = buildPromptOptions(task, limits);
  const emptyPrompt = renderTranscriptPrompt(promptOptions, { baseText: undefined, transcript: "" });
  const tokenBudget =
    USABLE_WINDOW_FRACTION * (limits.window - maxResponseTokens) - countTokens(emptyPrompt.system + emptyPrompt.prompt);
  const maxChars = options.maxTranscriptChars ?? Infinity;
  // A `maxTranscriptChars` below the window is a cost limit, so it allows only one call.
  const requiredChunkCount =
    maxChars < 3 * tokenBudget ? 1 : Math.min(sumTokens(range), maxTranscriptTokens) / (tokenBudget - maxSummaryTokens);
  const chunks = splitIntoChunks(range, Math.max(1, Math.min(MAX_CHUNK_COUNT, Math.ceil(requiredChunkCount))));
  let text = baseSummary && capTokens(baseSummary.text, maxSummaryTokens, countTokens);
  for (const chunk of chunks) {
    signal.throwIfAborted();
    const maxTokens = Math.min(tokenBudget - countTokens(text ?? ""), maxTranscriptTokens / chunks.length);
    const transcript = await runInSlices(
      renderTranscript(chunk, {
        attributionOptions: options,
        maxTokens,
        maxChars,
        maxResultChars,
        countTokens,
        clipResult,
        describeExecution: task.describeExecution,
      }),
    );
    if (!transcript) continue;
    const { system, prompt } = renderTranscriptPrompt(promptOptions, { baseText: text, transcript });
    const model = options.model ?? input.model;
    const response = await summarizer.summarize({ system, prompt, model, maxTokens: maxResponseTokens, signal });
    text = parseResponse(response, { task, limits, prompt: system + prompt, previousText: text });
  }
  if (!text) throw new Error("None of the messages fits in a request to the summarizer.");
  return text;
}

/** Splits `messages` into consecutive chunks with approximately equal token counts. */
function splitIntoChunks(messages: readonly NumberedMessage[], chunkCount: number): NumberedMessage[][] {
  const totalTokens = sumTokens(messages);
  const chunks = Array.from({ length: chunkCount }, (): NumberedMessage[] => []);
  let tokenOffset = 0;
  for (const message of messages) {
    chunks[Math.floor((chunkCount * tokenOffset) / (totalTokens + 1))]?.push(message);
    tokenOffset += message.tokenCount;
  }
  return chunks;
}

function buildPromptOptions({ options, input }: SummaryTask, { maxWords }: SummaryLimits): PromptOptions {
  return { instructions: options.summaryPrompt, focus: input.focus, maxWords };
}

interface SummaryCall {
  readonly task: SummaryTask;
  readonly limits: SummaryLimits;
  readonly prompt: string;
  /** The summary that the response replaces. Default: the base summary of `task`. */
  readonly previousText?: string | undefined;
  /** For an in-context call, the size of the request that precedes `prompt`. */
  readonly cachedTokens?: number;
}

/** Reports the response's usage and returns its capped text. Throws if the response is unusable. */
function parseResponse(
  response: string | SummaryReply | undefined,
  { task, limits, prompt, cachedTokens, previousText = task.baseSummary?.text }: SummaryCall,
): string {
  const { options, countTokens, input, onUsage } = task;
  const reply = normalizeSummaryReply(response);
  if (reply.usage) onUsage(reply.usage);
  input.onBilled?.(
    reply.usage ?? {
      inputTokens: (cachedTokens ?? 0) + countTokens(prompt),
      outputTokens: countTokens(reply.text),
      cachedTokens,
    },
  );
  const summary = parseSummaryReply(reply);
  const capped = capSummary(summary, options.maxSummaryChars ?? Infinity);
  if (
    (cachedTokens === undefined && capped.length > prompt.length) ||
    countTokens(capped) >= sumTokens(input.messages)
  ) {
    throw new Error("The summary is longer than its input.");
  }
  if (isDegenerate(summary, previousText)) throw new Error("The summarizer returned repetitive text.");
  return capTokens(capped, limits.maxSummaryTokens, countTokens);
}
