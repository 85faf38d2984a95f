import type { Usage } from "../../messages/message.ts";
import { tryParseJson } from "../../util/json.ts";
import { classifyFailure } from "../classify-failure.ts";
import type { Failure } from "../failure.ts";
import { formats } from "../registry.ts";
import type { Route } from "./match-route.ts";
import { createPayloadSplitter, type ResponseHead } from "./payload-splitter.ts";

/** Matches events that may report usage or a failure. Output text cannot match, because its quotes are escaped. */
const METADATA_PATTERN =
  /"(?:usage|usageMetadata|timings|error|stop_reason|stopReason|message)"\s*:\s*[{"]|"error"\s*[,}]|"prompt_eval_count"/;

/** Incrementally extracts the usage and the failure from a response. */
export class ResponseParser {
  usage: Usage | undefined;
  failure: Failure | undefined;
  /** Model output has started, so the response must not be buffered any longer. */
  hasOutput = false;
  /** The client may treat the response as complete. */
  isFinal = false;

  readonly #head: ResponseHead;
  readonly #route: Route;
  readonly #splitter: ReturnType<typeof createPayloadSplitter>;
  readonly #mayFillWindow: boolean;
  #byteCount = 0;
  #hasEnded = false;

  /** Unless the request `mayFillWindow`, a length stop means that the response reached its own limit. */
  constructor(head: ResponseHead, route: Route, { mayFillWindow = true, maxPayloadBytes = Infinity } = {}) {
    this.#head = head;
    this.#route = route;
    this.#mayFillWindow = mayFillWindow;
    this.#splitter = createPayloadSplitter(head, {
      onEvent: (text) => this.#parseEvent(text),
      onBody: (text) => this.#parsePayload(text),
      maxPayloadBytes,
    });
  }

  feedChunk(chunk: Uint8Array): void {
    this.#splitter.feedChunk(chunk);
    this.#byteCount += chunk.length;
    this.hasOutput ||= this.#route.mayStreamJsonArray && !this.#splitter.isEventStream() && this.#head.status < 400;
    if (this.#byteCount === this.#head.contentLength) this.endInput();
  }

  endInput(): void {
    if (!this.#hasEnded) this.#splitter.endInput();
    this.#hasEnded = true;
    this.isFinal = true;
  }

  #parseEvent(text: string): void {
    const { preambleEventPattern, finalEventPattern } = this.#route.protocol;
    this.hasOutput ||= !preambleEventPattern?.test(text);
    if (METADATA_PATTERN.test(text)) this.#parsePayload(text);
    // A client throws on a failure, and may send its next request immediately.
    this.isFinal ||= this.failure !== undefined || finalEventPattern.test(text);
  }

  #parsePayload(text: string): void {
    const { status } = this.#head;
    const isOutputLimit = status < 400 && !this.#mayFillWindow && this.#route.protocol.lengthStopPattern?.test(text);
    for (const payload of [tryParseJson(text) ?? text].flat()) {
      if (!isOutputLimit) this.failure ??= classifyFailure(status, payload);
      if (status < 400) this.usage = formats[this.#route.format].parseUsage(payload, this.usage) ?? this.usage;
    }
  }
}
