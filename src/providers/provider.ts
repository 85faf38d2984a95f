import type { JsonObject } from "../util/json.ts";
import type { Format } from "./format.ts";
import type { MessageWriter } from "./message-writer.ts";

/**
 * What a detection rule receives, in evaluation order; the first match determines the format.
 * 1. `body`: the request body.
 * 2. For each message: `message`, then `block` for each non-text content block, then `message-fallback`.
 * 3. `body-fallback`: the body, if no message matched.
 */
export type DetectionStage = "body" | "message" | "block" | "message-fallback" | "body-fallback";

interface DetectionRule {
  readonly stage: DetectionStage;
  /** Orders the rules of all providers within `stage`, highest first. Defaults to 0; ties follow the registry order. */
  readonly priority?: number;
  /** `fields` is `value` if that is an object, and otherwise empty. */
  isMatch(fields: JsonObject, value: unknown): unknown;
}

/** Case-insensitive regular expression sources for error text, in which `#` matches a number. */
export interface ErrorPatterns {
  readonly rateLimit?: readonly string[];
  readonly invalidSignature?: readonly string[];
  readonly byteOverflow?: readonly string[];
  readonly tokenOverflow?: readonly string[];
  // The remaining fields extract a value: the last `#` of the first pattern that matches.
  readonly quotaLimit?: readonly string[];
  readonly quotaRequested?: readonly string[];
  readonly byteLimit?: readonly string[];
  readonly windowTokens?: readonly string[];
  readonly inputTokens?: readonly string[];
  readonly outputTokens?: readonly string[];
  /** Input and output together. */
  readonly totalTokens?: readonly string[];
}

export interface Provider {
  readonly format: Format;
  readonly messageWriter: MessageWriter;
  readonly detectionRules: readonly DetectionRule[];
  /** Applied to every error, whatever the request's format, because gateways forward other providers' errors. */
  readonly errorPatterns: ErrorPatterns;
  /** Whether a response body or stream event has a stop reason that reports a full window. */
  hasWindowStopReason?(payload: JsonObject): boolean;
}
