import type { CallPart, Message, Usage } from "../messages/message.ts";

export type FormatName =
  "openai-chat" | "openai-responses" | "anthropic" | "gemini" | "bedrock" | "ollama" | "ai-sdk" | "langchain";

/** The provider's requirements for a request. They depend on both the format and the model. */
export interface ProviderConstraints {
  /** Adjacent user and tool messages must be merged into one. */
  readonly requiresAlternatingRoles: boolean;
  /**
   * `bound`: the signature of reasoning covers the whole prefix, so an edit invalidates every later block.
   * `portable`: it may move to another assistant message. `fixed`: it is retained or removed with its own step.
   */
  readonly reasoning: "bound" | "portable" | "fixed";
  /** A short native assistant message that must be inserted between tool results and a user message. */
  readonly responseAfterResults?: unknown;
  /** The format pairs results with calls by id, but this host accepts a result only directly after its call. */
  readonly requiresAdjacentResults?: boolean;
  /** The request has a token that is valid only with the messages of the request that it continues. */
  readonly isContinuation?: boolean;
  readonly maxBytes?: number;
  readonly maxImages?: number;
  /** In a request with more than `count` images, no image side may exceed `maxSide` pixels. */
  readonly manyImages?: { readonly count: number; readonly maxSide: number };
}

/** References to the fields of a request. Reading them takes constant time. */
export interface RequestFields<Native = unknown> {
  readonly messages: readonly Native[];
  readonly model: string | undefined;
  /** The request's output token limit. */
  readonly replyTokens: number | undefined;
  /** The window that the request itself sets. */
  readonly window?: number | undefined;
  /** The native system prompt, if it is not one of the messages. */
  readonly system: unknown;
  /** The native tool definitions. */
  readonly tools: unknown;
  /** The server stores the history, so the request must pass through unchanged. */
  readonly isServerHeld: boolean;
}

/** `result` is a zero-based index into the results of one message. */
export type Edit =
  /** Replaces the result's text, and keeps its id, media, cache marker and unknown fields. */
  | { readonly kind: "replaceResult"; readonly result: number; readonly text: string }
  | { readonly kind: "dropResult"; readonly result: number }
  /** Replaces all media, including media in results, with the text `note`. */
  | { readonly kind: "dropMedia"; readonly note: string }
  | { readonly kind: "dropReasoning" };

/** A reason for which a provider would reject a request. */
export interface Problem {
  /** Stable and in kebab case, such as `orphan-result`. */
  readonly code: string;
  readonly severity: "error" | "warning";
  readonly message: string;
  /** The index of the invalid message. */
  readonly index?: number;
}

export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema. */
  readonly parameters: Readonly<Record<string, unknown>>;
}

/**
 * One wire format. Every method is pure and does not mutate its arguments. A request is a body or an array of messages.
 * Input that cannot be parsed throws an InputError.
 */
export interface Format<Native = unknown> {
  readonly name: FormatName;
  /** Adjacent assistant messages form one response. */
  readonly splitsResponses: boolean;
  /** Top-level fields of a message that `parseMessage` never reads. The parse cache does not compare them. */
  readonly internalFields?: readonly string[];
  getRequestFields(request: unknown): RequestFields<Native>;
  /** Returns a copy of `request`, in the same shape, with `messages`. */
  withMessages<Request>(request: Request, messages: readonly Native[]): Request;
  /** `baseUrl` selects the rules that differ between the hosts of one format. */
  getConstraints(request: unknown, model: string | undefined, baseUrl?: string): ProviderConstraints;

  /** Also accepts a message after a JSON round trip, such as a stored original. */
  parseMessage(native: Native): Message;
  /** Returns the billed text of `RequestFields.system`. */
  parseSystem(system: unknown): string;
  /** Returns the billed text of `RequestFields.tools`, and the tool names. */
  parseTools(tools: unknown): { readonly text: string; readonly names: readonly string[] };
  /** Returns the names of the tools that `messages` define, in formats that allow it. */
  getInlineToolNames?(messages: readonly Native[]): string[];

  /** `template` is any message of the same request, for formats with several message representations. */
  buildUserMessage(text: string, template: Native): Native;
  /**
   * Merges a user or tool message with the following user message; two strings are joined by a blank line. Returns
   * undefined if the format does not allow both in one message.
   */
  mergeMessages(first: Native, second: Native): Native | undefined;
  /**
   * Applies `edits` in order. Replacing results, or dropping them from last to first, takes one pass. Returns `native`
   * itself if nothing changes, and undefined if no valid content remains.
   */
  applyEdits(native: Native, edits: readonly Edit[]): Native | undefined;
  /** Returns `native` without its citations. Required if `parseMessage` sets `citedKeys`. */
  dropCitations?(native: Native): Native;
  /** Returns `to` with the reasoning of `from` prepended. Called only if reasoning is `portable`. */
  carryReasoning(from: Native, to: Native): Native;
  /**
   * Returns the messages that replace `last`, the final message of a step (a response or some of its results), so that
   * each of `calls` has an error result with `text`.
   */
  appendErrorResults(last: Native, calls: readonly CallPart[], text: string): Native[];

  validateRequest(request: unknown, model: string | undefined): Problem[];
  /** Parses a response body or one stream event. Returns `previousUsage` if `payload` reports no usage. */
  parseUsage(payload: unknown, previousUsage?: Usage): Usage | undefined;
  /** Converts `tool` to an element of this format's tool array. */
  defineTool(tool: ToolDefinition): unknown;
}
