import { getClientIndex } from "../history/derive-history.ts";
import { hideFlagFields, inheritPin } from "../history/message-flags.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { GAP_TEXT } from "../messages/clip-marker.ts";
import { getParts, type Role } from "../messages/message.ts";
import type { Edit, Format, ProviderConstraints } from "../providers/format.ts";
import { applyMessageEdit } from "./apply-message-edit.ts";
import { extractPinnedMedia } from "./extract-pinned-media.ts";
import type { ManifestRow, Repair, RequestManifest } from "./manifest.ts";
import {
  findMessageEdit,
  getPinnedMediaSize,
  getProjectedSize,
  type Projection,
  TOKENS_PER_ERROR_RESULT,
} from "./project-history.ts";

const INTERRUPTED_CALL_TEXT = "This call was interrupted and gave no result.";
const TOKENS_PER_FILLER_MESSAGE = 12;

export interface RenderOptions {
  readonly format: Format;
  readonly constraints: ProviderConstraints;
  /** Converts estimates to the provider's tokens, for the manifest. */
  readonly tokenScale: number;
}

export interface RenderedMessages {
  readonly messages: readonly unknown[];
  readonly manifest: RequestManifest;
  /** The number of messages after the one that contains the digest of `projection.fold`. */
  readonly followingMessageCount: number;
  readonly repairs: readonly Repair[];
}

export interface RenderedRequest<Request> extends Omit<RenderedMessages, "followingMessageCount"> {
  readonly request: Request;
}

/** A digest in the client's own history lists only the user messages that were merged with it. */
function buildClientRow(projection: Projection, parsed: ParsedMessage, tokenScale: number): ManifestRow {
  const tokenCount = Math.round(tokenScale * getProjectedSize(projection, parsed).tokens);
  const { digestTag, index, number } = parsed;
  // A restored message has the client index of the message that follows it.
  const clientIndex = getClientIndex(projection.history, index);
  const indexes = clientIndex === getClientIndex(projection.history, index + 1) ? [] : [clientIndex];
  if (!digestTag) return { source: "client", numbers: [number], indexes, tokenCount };
  const numbers = [...(digestTag.textBefore ? [index] : []), ...(digestTag.textAfter ? [number] : [])];
  return { source: "digest", numbers, indexes, tokenCount };
}

function mergeRows(first: ManifestRow, second: ManifestRow): ManifestRow {
  return {
    source: first.source === "digest" || second.source === "digest" ? "digest" : "edited",
    numbers: [...first.numbers, ...second.numbers],
    indexes: [...first.indexes, ...second.indexes],
    ...((first.quotedNumbers ?? second.quotedNumbers) && {
      quotedNumbers: first.quotedNumbers ?? second.quotedNumbers,
    }),
    tokenCount: first.tokenCount + second.tokenCount,
  };
}

/** Removes from `native` its stale citations, and the late results of folded calls that cannot be sent again. */
function dropBrokenDependents(
  native: unknown,
  parsed: ParsedMessage,
  { dependencies }: Projection,
  format: Format,
): unknown {
  const { lateResults, answeredCalls } = parsed.pairing;
  const droppedResults = lateResults
    .filter(({ result, callIndex }) => result.pairing !== "by-id" && dependencies.foldedCallMessages.has(callIndex))
    .map(({ result }) => result);
  let edited = native;
  if (edited && droppedResults.length > 0) {
    // Orphan results are already removed.
    const results = getParts(parsed.message, "result").filter((_, position) => answeredCalls[position]);
    const indexByResult = new Map(results.map((result, index) => [result, index]));
    const edits = droppedResults.map((part): Edit => ({ kind: "dropResult", result: indexByResult.get(part) ?? -1 }));
    edited = format.applyEdits(edited, edits.toReversed());
  }
  return edited && dependencies.staleCitations.has(parsed) ? (format.dropCitations?.(edited) ?? edited) : edited;
}

/** Builds the native messages of `projection`. An unedited message keeps its object identity. */
export function renderMessages(
  projection: Projection,
  { format, constraints, tokenScale }: RenderOptions,
): RenderedMessages {
  const { history, fold } = projection;
  const { lateResultByCall, foldedCallMessages } = projection.dependencies;
  const movedResults = new Set<ParsedMessage>();
  const output: { readonly native: unknown; readonly row: ManifestRow }[] = [];
  const repairs: Repair[] = [];
  let lastRole: Role | undefined;
  let followsRemovedMessage = false;
  let digestEndIndex = 0;

  const buildUserMessage = (text: string): unknown => format.buildUserMessage(text, history.nativeMessages.at(-1));
  const buildRow = (source: ManifestRow["source"], estimatedTokens: number): ManifestRow => ({
    source,
    numbers: [],
    indexes: [],
    tokenCount: Math.round(tokenScale * estimatedTokens),
  });
  const appendFiller = (native: unknown): number =>
    output.push({ native, row: buildRow("repair", TOKENS_PER_FILLER_MESSAGE) });

  /** Keeps the sequence of roles valid where messages become adjacent that were not adjacent in the history. */
  function appendMessage(native: unknown, role: Role, row: ManifestRow): void {
    const roles = followsRemovedMessage ? `${lastRole} ${role}` : "";
    const last = output.at(-1);
    const mustMerge = constraints.requiresAlternatingRoles && (roles === "user user" || roles === "tool user");
    const merged = mustMerge && last ? format.mergeMessages(last.native, native) : undefined;
    if (merged) output.pop();
    else if (roles === "tool user" && constraints.responseAfterResults) appendFiller(constraints.responseAfterResults);
    else if (roles === "assistant assistant") appendFiller(buildUserMessage(GAP_TEXT));
    output.push(
      merged && last ? { native: inheritPin(merged, last.native), row: mergeRows(last.row, row) } : { native, row },
    );
    lastRole = role;
    followsRemovedMessage = false;
  }

  function insertUserMessage(text: string, row: ManifestRow, media?: unknown): void {
    const native = buildUserMessage(text);
    followsRemovedMessage = true;
    appendMessage(media ? format.mergeMessages(media, native) : native, "user", row);
    followsRemovedMessage = true;
  }

  /** Sends the call of a late result again if it is folded, or if the host pairs only adjacent messages. */
  function repeatCalls(parsed: ParsedMessage): void {
    for (const { result, call, callIndex } of parsed.pairing.lateResults) {
      const isMissing = foldedCallMessages.has(callIndex) && lateResultByCall.get(call) === parsed;
      const isDistant = constraints.requiresAdjacentResults && !call.isAsync && !movedResults.has(parsed);
      if (result.pairing !== "by-id" || !(isMissing || isDistant)) continue;
      const native = format.applyEdits(history.nativeMessages[callIndex], [{ kind: "dropReasoning" }]);
      output.push({
        native: hideFlagFields(native),
        row: buildRow("repair", history.messages[callIndex]?.tokenCount ?? 0),
      });
    }
  }

  function appendClientMessage(parsed: ParsedMessage): void {
    repeatCalls(parsed);
    const messageEdit = findMessageEdit(projection, parsed);
    const original = history.nativeMessages[parsed.index];
    const edited = messageEdit ? applyMessageEdit(history, parsed.index, messageEdit, format) : original;
    const native = dropBrokenDependents(edited, parsed, projection, format);
    const clientRow = buildClientRow(projection, parsed, tokenScale);
    const row: ManifestRow = native === original ? clientRow : { ...clientRow, source: "edited" };
    // Without its orphan results, such a message contains only user text.
    const hasOnlyOrphans = parsed.hasOrphanResult && !parsed.pairing.answeredCalls.some(Boolean);
    const role = hasOnlyOrphans ? "user" : parsed.message.role;
    if (native) appendMessage(parsed.hasFlagFields ? hideFlagFields(native) : native, role, row);
    else if (messageEdit?.placeholderText) insertUserMessage(messageEdit.placeholderText, row);
    else followsRemovedMessage = edited !== undefined || (lastRole !== "assistant" && lastRole !== "tool");
  }

  function answerInterruptedCalls({ index }: ParsedMessage): void {
    const interruptedCalls = history.messages[index + 1]?.pairing.interruptedCalls ?? [];
    if (interruptedCalls.length === 0) return;
    for (const call of constraints.requiresAdjacentResults ? interruptedCalls : []) {
      const lateResult = lateResultByCall.get(call);
      if (!lateResult) continue;
      movedResults.add(lateResult);
      appendClientMessage(lateResult);
      followsRemovedMessage = true;
      repairs.push({ index, fault: "late-result", callId: call.id });
    }
    const calls = interruptedCalls.filter((call) => !lateResultByCall.has(call));
    const last = calls.length > 0 ? output.pop() : undefined;
    if (!last) return;
    const [replacement, ...added] = format.appendErrorResults(last.native, calls, INTERRUPTED_CALL_TEXT);
    const repairRow = buildRow("repair", (calls.length * TOKENS_PER_ERROR_RESULT) / Math.max(1, added.length));
    output.push({ native: replacement, row: added.length > 0 ? last.row : mergeRows(last.row, repairRow) });
    for (const native of added) output.push({ native, row: repairRow });
    for (const { id } of calls) repairs.push({ index, fault: "interrupted-call", callId: id });
    lastRole = "tool";
    followsRemovedMessage = true;
  }

  let expectedIndex = 0;
  for (const [position, parsed] of projection.includedMessages.entries()) {
    if (position === fold?.indexesBeforeDigest.length) {
      const row = buildRow("digest", fold.tokenCount + getPinnedMediaSize(history).tokens);
      insertUserMessage(fold.digest, row, extractPinnedMedia(history, format));
      digestEndIndex = output.length;
    }
    followsRemovedMessage ||= parsed.index !== expectedIndex;
    expectedIndex = parsed.index + 1;
    const insertion = projection.insertions?.find(({ beforeIndex }) => beforeIndex === parsed.index);
    if (insertion)
      insertUserMessage(insertion.text, {
        ...buildRow("insertion", insertion.tokenCount),
        quotedNumbers: insertion.numbers,
      });
    if (movedResults.has(parsed)) followsRemovedMessage = true;
    else appendClientMessage(parsed);
    answerInterruptedCalls(parsed);
  }
  return {
    messages: output.map(({ native }) => native),
    manifest: output.map(({ row }) => row),
    followingMessageCount: output.length - digestEndIndex,
    repairs,
  };
}

/** Returns `request` itself when the projection changes nothing, or when `isBypassed` forbids any change. */
export function renderRequest<Request>(
  request: Request,
  projection: Projection,
  options: RenderOptions & { readonly isBypassed: boolean },
): RenderedRequest<Request> {
  const movesResults = options.constraints.requiresAdjacentResults && projection.dependencies.lateResultByCall.size > 0;
  if ((projection.isUnchanged && !movesResults) || options.isBypassed) {
    const { messages, nativeMessages } = projection.history;
    const manifest = messages.map((parsed) => buildClientRow(projection, parsed, options.tokenScale));
    return { request, messages: nativeMessages, manifest, repairs: [] };
  }
  const rendered = renderMessages(projection, options);
  return { ...rendered, request: options.format.withMessages(request, rendered.messages) };
}
