// The dashboard also has the text that no checkpoint covers, and compares requests in another thread than the one
// that parses them. It therefore detects redactions from hashes, and treats every changed result as one.
import { hasRandomCallId } from "../../checkpoint/align/random-call-ids.ts";
import { countRedactionMarkers } from "../../checkpoint/align/redaction-markers.ts";
import { fingerprintMessage, getAnchorText, getAuxiliaryText } from "../../history/fingerprint-message.ts";
import type { Message } from "../../messages/message.ts";
import { isSubstantialResponse } from "../../repository/lookup-keys.ts";
import type { Interruptible } from "../../util/yield-to-event-loop.ts";

import { getTextSketch, type TextSketch } from "./text-sketch.ts";

interface MarkedText {
  /** Changes with the number of markers. */
  readonly key: string;
  readonly index: number;
  readonly sketch: TextSketch;
}

interface OutputOutline {
  /** Identifies the calls, but not their output. */
  readonly callsHash: string;
  readonly outputHash: string;
}

export interface HistoryOutline {
  readonly messageCount: number;
  /** For each message that has tool output. */
  readonly outputs: readonly OutputOutline[];
  /** For each message that has a redaction marker outside its results. */
  readonly markedTexts: readonly MarkedText[];
  /** The anchor hashes that identify the conversation: those of long responses, and of messages with random call ids. */
  readonly identifyingHashes: readonly string[];
}

export const EMPTY_OUTLINE: HistoryOutline = { messageCount: 0, outputs: [], markedTexts: [], identifyingHashes: [] };

const traitsByMessage = new WeakMap<Message, { readonly markerCount: number; readonly hasRandomId: boolean }>();

export function* buildOutline(history: readonly { readonly message: Message }[]): Interruptible<HistoryOutline> {
  const outputs: OutputOutline[] = [];
  const markedTexts: MarkedText[] = [];
  const identifyingHashes: string[] = [];
  let responseHash = "";
  for (const [index, { message }] of history.entries()) {
    const { anchorHash = "", results } = fingerprintMessage(message, {});
    const { markerCount, hasRandomId } = traitsByMessage.getOrInsertComputed(message, () => ({
      markerCount: countRedactionMarkers(`${getAnchorText(message, {})}\n${getAuxiliaryText(message)}`),
      hasRandomId: hasRandomCallId(message),
    }));
    if (message.role === "assistant") responseHash = anchorHash;
    if (markerCount > 0)
      markedTexts.push({ key: `${anchorHash} ${markerCount}`, index, sketch: getTextSketch(message) });
    if (hasRandomId || (message.role === "assistant" && isSubstantialResponse(message)))
      identifyingHashes.push(anchorHash);
    const outputHash = results.map(({ hash }) => hash).join();
    if (outputHash) outputs.push({ callsHash: hasRandomId ? anchorHash : responseHash + anchorHash, outputHash });
    yield;
  }
  return { messageCount: history.length, outputs, markedTexts, identifyingHashes };
}

function hasChangedOutput(previous: readonly OutputOutline[], current: readonly OutputOutline[]): boolean {
  const getKey = ({ callsHash, outputHash }: OutputOutline): string => callsHash + outputHash;
  const [previousKeys, currentKeys] = [new Set(previous.map(getKey)), new Set(current.map(getKey))];
  const removed = previous.filter((output) => !currentKeys.has(getKey(output)));
  const removedCallsHashes = new Set(removed.map(({ callsHash }) => callsHash));
  return current.some((output) => removedCallsHashes.has(output.callsHash) && !previousKeys.has(getKey(output)));
}

export function mayHaveRedaction(previous: HistoryOutline, current: HistoryOutline): boolean {
  // Messages without an anchor have equal keys, so each key is counted.
  const previousByKey = Map.groupBy(previous.markedTexts, ({ key }) => key);
  return (
    current.markedTexts.some(({ key, index }) => index < previous.messageCount && !previousByKey.get(key)?.pop()) ||
    hasChangedOutput(previous.outputs, current.outputs)
  );
}
