import type { JsonObject } from "../../util/json.ts";
import type { FormatName } from "../format.ts";
import type { Summarize, SummaryReply } from "../summarizer.ts";
import type { EndpointOptions } from "./summary-endpoint.ts";

export type HttpFormatName = Exclude<FormatName, "ai-sdk" | "langchain">;

/** An error that Foldback returns instead of the provider. */
export interface ErrorDetails {
  readonly status: 400 | 403 | 404 | 413 | 426 | 502;
  readonly code: string;
  readonly message: string;
}

/** One provider's HTTP API. `protocols.ts` lists the implementations. */
export interface HttpProtocol<Body = object> {
  readonly format: HttpFormatName;
  /**
   * Matches the end of an endpoint's path. Optional groups: `model` (requires the `d` flag), `count` for a token count
   * endpoint, and `arrayStream` for an endpoint that may stream one JSON array.
   */
  readonly pathPattern: RegExp;
  /** Whether `body` has this format, where a path serves several. If absent, the path decides. */
  matchesBody?(body: JsonObject, url: URL): boolean;
  /** Matches a stop reason that means either the request's output limit or a full window. */
  readonly lengthStopPattern?: RegExp;
  /** Matches stream events that the provider sends before it knows that the request fits. */
  readonly preambleEventPattern?: RegExp;
  /** Matches stream events after which a client may stop reading. */
  readonly finalEventPattern: RegExp;
  /** The provider caches only requests with a cache marker, for every model. */
  readonly requiresCacheMarker?: boolean;
  /** Creates a summarizer that sends a plain-text transcript. */
  createSummarizer(
    endpoint: EndpointOptions & { readonly baseUrl: string; readonly clientBody?: JsonObject },
  ): Summarize;
  /**
   * Configures the client's `body` for one text response, without changing a field that the prompt cache depends on.
   * Returns undefined if `body` forces a tool or a schema, or lets the provider run tools with side effects.
   */
  buildSummaryRequest(body: Body, maxTokens: number): object | undefined;
  /** Finds the optional field of a summary request that a 400 response rejects. */
  findUnsupportedField?(errorText: string): string | undefined;
  /** Builds the fields that `parseSummaryResponse` and `parseUsage` read. An incomplete stream counts as truncated. */
  mergeStreamEvents(events: readonly JsonObject[]): object;
  parseSummaryResponse(response: unknown): SummaryReply;
  /** Builds an error body in the provider's shape, so that the client's SDK shows `message`. */
  formatErrorResponse(error: ErrorDetails): object;
}
