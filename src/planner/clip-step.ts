import { findMessageEdit, sumProjectedTokens } from "../checkpoint/project-history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { type CallPart, getParts, type ResultPart } from "../messages/message.ts";
import { isRecallTool } from "../messages/recall-tool-name.ts";
import type { Edit } from "../providers/format.ts";
import { markExactNumbers, restoreExactNumbers } from "../util/exact-numbers.ts";
import { listNumberLiterals } from "../util/json-body.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import {
  buildClipMarker,
  type CheckpointDraft,
  type EditOptions,
  type MessageChange,
  withClips,
} from "./checkpoint-draft.ts";
import { findPersistentSuffix } from "./find-persistent-suffix.ts";

/** A marker and one or two lines. */
const MIN_CLIPPED_RESULT_TOKENS = 60;
/** The fraction of the results' budget that persistent text in them may take. */
const PERSISTENT_FRACTION = 0.75;

interface StepClip {
  readonly step: readonly ParsedMessage[];
  readonly tokenBudget: number;
  /** Persistent text may exceed `tokenBudget` by this many tokens. */
  readonly extraPersistentTokens?: number;
  /** A result may be reduced to its marker. */
  readonly allowsMarkerOnly?: boolean;
  /** Results of the recall tool are clipped too. */
  readonly includesRecall?: boolean;
}

/** The largest cap on each of `sizes` for which their sum is at most `tokenBudget`. */
export function computeUniformCap(sizes: readonly number[], tokenBudget: number): number {
  let remainingTokens = tokenBudget;
  for (const [position, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const cap = remainingTokens / (sizes.length - position);
    if (size > cap) return Math.floor(cap);
    remainingTokens -= size;
  }
  return Infinity;
}

/** The texts of results that an HTTP body holds as JSON objects, if parsing changed a number in their message. */
function listExactResultTexts(native: unknown, { format }: EditOptions): string[] {
  const literals = listNumberLiterals(native);
  if (literals.length === 0) return [];
  const results = getParts(format.parseMessage(markExactNumbers(native, literals)), "result");
  return results.map(({ text }) => restoreExactNumbers(text));
}

interface ClippableResult {
  readonly parsed: ParsedMessage;
  readonly part: ResultPart;
  readonly call: CallPart;
  /** Among the results of its message. `resultIndex` counts only those that answer a call. */
  readonly position: number;
  readonly resultIndex: number;
  /** After any earlier clip. */
  readonly tokenCount: number;
}

function* listClippableResults(
  { projection }: CheckpointDraft,
  { step, includesRecall }: StepClip,
  { resultCache }: EditOptions,
): Interruptible<ClippableResult[]> {
  const results: ClippableResult[] = [];
  for (const parsed of step.filter(({ message, pinned }) => message.role === "tool" && !pinned)) {
    const edits = findMessageEdit(projection, parsed)?.edits ?? [];
    let resultIndex = -1;
    for (const [position, part] of getParts(parsed.message, "result").entries()) {
      const call = parsed.pairing.answeredCalls[position];
      if (!call) continue;
      resultIndex++;
      if (part.sealed || (!includesRecall && isRecallTool(call.name))) continue;
      const existing = edits.findLast((edit) => edit.kind === "replaceResult" && edit.result === resultIndex);
      const text = existing?.kind === "replaceResult" ? existing.text : part.text;
      const tokenCount = yield* resultCache.countResultTokens(call, text);
      results.push({ parsed, part, call, position, resultIndex, tokenCount });
    }
  }
  return results;
}

/** Clips the largest results of `step` to meet `tokenBudget`. Persistent text stays whole if it fits its share. */
export function* clipStep(
  draft: CheckpointDraft,
  clip: StepClip,
  options: EditOptions,
): Interruptible<CheckpointDraft> {
  const { projection } = draft;
  const { step, tokenBudget, extraPersistentTokens = 0, allowsMarkerOnly } = clip;
  const { countTokens } = options.tokenCounter;
  const clippableResults = yield* listClippableResults(draft, clip, options);
  const resultTokens = clippableResults.reduce((sum, { tokenCount }) => sum + tokenCount, 0);
  const resultBudget = tokenBudget - sumProjectedTokens(projection, step) + resultTokens;
  const persistentBudget = extraPersistentTokens + PERSISTENT_FRACTION * Math.max(0, resultBudget);
  let persistentTokens = 0;
  const results: (ClippableResult & { readonly suffix: string })[] = [];
  for (const result of clippableResults) {
    yield;
    const { parsed, call, part, tokenCount } = result;
    const suffix = findPersistentSuffix(parsed.message, call, part, projection.history.attributionOptions);
    const suffixTokens = countTokens(suffix);
    if (suffixTokens > tokenCount || persistentTokens + suffixTokens > persistentBudget) {
      results.push({ ...result, suffix: "" });
      continue;
    }
    persistentTokens += suffixTokens;
    results.push({ ...result, suffix, tokenCount: tokenCount - suffixTokens });
  }
  const sizes = results.map(({ tokenCount }) => tokenCount);
  const outputBudget = resultBudget - Math.max(0, persistentTokens - extraPersistentTokens);
  const minTokens = allowsMarkerOnly ? 0 : MIN_CLIPPED_RESULT_TOKENS;
  const maxResultTokens = Math.max(minTokens, computeUniformCap(sizes, outputBudget));

  const changes: MessageChange[] = [];
  for (const [parsed, messageResults] of Map.groupBy(results, ({ parsed }) => parsed)) {
    const marker = buildClipMarker(draft, { parsed, description: "output clipped" }, options);
    const markerTokens = countTokens(marker);
    const excerptBudget = maxResultTokens - markerTokens - 2;
    let exactTexts: string[] | undefined;
    const edits: Edit[] = [];
    for (const { part, position, call, resultIndex, suffix, tokenCount } of messageResults) {
      if (tokenCount <= Math.max(maxResultTokens, markerTokens) + 1) continue;
      exactTexts ??= listExactResultTexts(projection.history.nativeMessages[parsed.index], options);
      const output = suffix ? part.text.slice(0, -suffix.length) : (exactTexts[position] ?? part.text);
      const text =
        excerptBudget > 0 ? `${marker}\n${yield* options.resultCache.clipResult(call, output, excerptBudget)}` : marker;
      edits.push({
        kind: "replaceResult",
        result: resultIndex,
        text: (suffix ? `${text}\n${suffix}` : text).toWellFormed(),
      });
    }
    if (edits.length > 0) changes.push({ parsed, edits });
  }
  return withClips(draft, { what: "result", changes }, options);
}
