import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { attributeText, getRangeText, isRequestText } from "../../history/attribute-text.ts";
import type { SentAttempt } from "../../model-call/http/run-http-model-call.ts";
import { createTokenCounter } from "../../providers/catalogue/create-token-counter.ts";
import type { Format } from "../../providers/format.ts";
import { measureMessage } from "../../tokens/measure-message.ts";
import { buildUnchangedRows } from "../../ui/view-data.ts";
import { hashStrings } from "../../util/hash-strings.ts";
import { isContainer } from "../../util/json.ts";
import { createEventLoopYielder, runInSlices } from "../../util/yield-to-event-loop.ts";
import type {
  AttemptRecord,
  ConversationKeys,
  RecordedMessage,
  RecordedOutcome,
  UpdateDashboard,
} from "./attempt-record.ts";
import {
  type CapturedMessage,
  captureFields,
  captureMessage,
  encodeDisplayMessage,
  findMessages,
  redactCredentials,
} from "./captured-message.ts";
import { buildOutline } from "./history-outline.ts";
import { getTextSketch } from "./text-sketch.ts";

/** The client's request, as far as it is the same for each attempt. */
export interface RecordedCall {
  readonly format: Format;
  readonly model: string | undefined;
  readonly scope: string;
  /** Used only to remove them from the text. */
  readonly credentials: readonly string[];
}

/** Neither method throws or blocks. The work is queued, and runs after the request has been sent. */
export interface CallRecorder {
  recordAttempt(attempt: SentAttempt): void;
  /** Applies to the newest attempt. */
  recordOutcome(outcome: RecordedOutcome): void;
}

interface RecorderOptions {
  readonly updateDashboard: UpdateDashboard;
  readonly isShadow: boolean;
  readonly onError: (error: unknown) => void;
}

/** A queued attempt keeps its request in memory, so further ones are not recorded. */
const MAX_QUEUE_LENGTH = 1_000;
const MAX_RESPONSE_KEYS = 64;
const MAX_BATCH_BYTES = 1 << 20;
const MAX_TITLE_LENGTH = 120;
const MAX_SCANNED_TITLE_LENGTH = 20_000;

function getOpening(history: readonly CapturedMessage[]): CapturedMessage[] {
  const responseIndex = history.findIndex(({ message }) => message.role === "assistant");
  return history
    .slice(0, responseIndex < 0 ? undefined : responseIndex)
    .filter(({ message }) => message.role !== "system");
}

/** The store's id is provisional until the first fold or clip, so requests are also related by their responses. */
function computeKeys(history: readonly CapturedMessage[]): Pick<ConversationKeys, "openingKey" | "responseKeys"> {
  const openingKey = hashStrings(getOpening(history).map(({ contentHash }) => contentHash));
  const responseIndexes = history.flatMap(({ message }, index) => (message.role === "assistant" ? index : []));
  const responseKeys = responseIndexes
    .slice(-MAX_RESPONSE_KEYS)
    .map((index) => hashStrings([history[index - 1]?.contentHash ?? "", history[index]?.contentHash ?? ""]))
    .reverse();
  return { openingKey, responseKeys: [...responseKeys, openingKey].slice(0, MAX_RESPONSE_KEYS) };
}

async function buildTitle(history: readonly CapturedMessage[], credentials: readonly string[]): Promise<string> {
  const texts = getOpening(history).flatMap(({ message }) =>
    attributeText(message)
      .filter(isRequestText)
      .map((range) => getRangeText(message, range)),
  );
  return (await redactCredentials(texts.at(-1)?.slice(0, MAX_SCANNED_TITLE_LENGTH) ?? "", credentials)).slice(
    0,
    MAX_TITLE_LENGTH,
  );
}

/** Records attempts in the thread that compacts them. The text of a message is sent to the dashboard only once. */
export function createAttemptRecorder(options: RecorderOptions): (call: RecordedCall) => CallRecorder {
  const { updateDashboard, isShadow, onError } = options;
  // The body parser returns the same object for a message that it has seen.
  const capturedByNative = new WeakMap<object, CapturedMessage>();
  let queue: Promise<unknown> = Promise.resolve();
  let queueLength = 0;

  function enqueueTask(runTask: () => unknown): void {
    queueLength++;
    queue = queue
      .then(() => setImmediate())
      .then(runTask)
      .catch(onError)
      .finally(() => queueLength--);
  }

  async function sendAttempt(call: RecordedCall, sent: SentAttempt, attemptId: string, sentAt: number): Promise<void> {
    const { format, scope, credentials } = call;
    const { clientRequest, prepared } = sent;
    const report = prepared?.report;
    const model = report?.model ?? call.model;
    const tokenCounter = createTokenCounter({ model });
    const yieldIfDue = createEventLoopYielder();
    const fields = captureFields(prepared && !isShadow ? prepared.request : clientRequest, format);

    async function captureMessages(request: unknown): Promise<CapturedMessage[]> {
      const messages: CapturedMessage[] = [];
      for (const native of findMessages(request, format) ?? []) {
        let captured = isContainer(native) ? capturedByNative.get(native) : undefined;
        if (!captured) {
          await yieldIfDue();
          captured = captureMessage(native, format);
          if (isContainer(native)) capturedByNative.set(native, captured);
        }
        messages.push(captured);
      }
      return messages;
    }

    async function estimateTokenCount(messages: readonly CapturedMessage[]): Promise<number> {
      let tokenCount = 0;
      for (const { message } of messages) {
        tokenCount += measureMessage(message, tokenCounter).tokens;
        await yieldIfDue();
      }
      return tokenCount;
    }

    const history = await captureMessages(clientRequest);
    const historyHashes = history.map(({ hash }) => hash);
    const preparedMessages = prepared ? await captureMessages(prepared.request) : [];
    const tokensBefore = report?.tokensBefore ?? (await estimateTokenCount([fields, ...history]));
    const record: AttemptRecord = {
      keys: { scope, storedId: report?.conversation, ...computeKeys(history) },
      title: await buildTitle(history, credentials),
      model: model?.slice(0, MAX_TITLE_LENGTH),
      history: historyHashes,
      outline: await runInSlices(buildOutline(history)),
      rows:
        prepared?.manifest.map(({ source, indexes, numbers }, index) => {
          return { source, indexes, numbers, message: preparedMessages[index]?.hash ?? "" };
        }) ?? buildUnchangedRows(historyHashes),
      attempt: {
        id: attemptId,
        sentAt,
        mode: prepared ? (isShadow ? "shadow" : "compacted") : "fallback",
        fields: fields.hash,
        tokens: { compacted: report?.tokensAfter ?? tokensBefore, uncompacted: tokensBefore },
        tokenLimit: report?.ceiling,
        cost: report?.cost,
        isFold: report?.action === "folded",
        isClip: Boolean(report?.clipped.length),
        warnings: report?.warnings.map(({ code }) => code) ?? [],
      },
    };

    const missingHashes = new Set(await updateDashboard({ type: "attempt", record }));
    // The most useful go first, in case the dashboard's memory cannot hold them all.
    const missing = [fields, ...preparedMessages, ...history.toReversed()].filter(({ hash }) =>
      missingHashes.delete(hash),
    );
    const clientHashes = new Set(historyHashes);
    let [messages, byteCount] = [new Map<string, RecordedMessage>(), 0];
    for (const captured of missing) {
      const json = await encodeDisplayMessage(captured, { tokenCounter, credentials });
      const sketch = clientHashes.has(captured.hash) ? getTextSketch(captured.message) : undefined;
      messages.set(captured.hash, { json, sketch });
      byteCount += json.length;
      await yieldIfDue();
      if (byteCount < MAX_BATCH_BYTES && captured !== missing.at(-1)) continue;
      await updateDashboard({ type: "messages", attemptId, messages });
      [messages, byteCount] = [new Map(), 0];
    }
  }

  return (call) => {
    let newestId: string | undefined;
    const recordOutcome = (outcome: RecordedOutcome, attemptId = newestId): void => {
      if (attemptId) enqueueTask(() => updateDashboard({ type: "outcome", attemptId, outcome }));
    };
    return {
      recordOutcome,
      recordAttempt(sent): void {
        newestId = undefined;
        if (queueLength >= MAX_QUEUE_LENGTH) return;
        const [attemptId, sentAt] = [randomUUID(), Date.now()];
        newestId = attemptId;
        enqueueTask(() => sendAttempt(call, sent, attemptId, sentAt));
        sent.response.then(
          ({ status }) => recordOutcome({ status }, attemptId),
          () => recordOutcome({ status: 0 }, attemptId),
        );
      },
    };
  };
}
