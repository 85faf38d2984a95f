import type { Compactor, CompactorOptions } from "../../compactor/compactor.ts";
import { createCompactor, getCompactorOptions } from "../../compactor/create-compactor.ts";
import type { Report } from "../../compactor/report.ts";
import {
  BOOLEAN_TYPE,
  FUNCTION_TYPE,
  SCOPE_TYPE,
  validateOption,
  validateSharedCompactor,
} from "../../compactor/validate-options.ts";
import { createIncrementalJsonParser } from "../../model-call/http/json/create-incremental-json-parser.ts";
import { type HttpModelCallOptions, runHttpModelCall } from "../../model-call/http/run-http-model-call.ts";
import { requireScope } from "../../model-call/require-scope.ts";
import { detectFormat } from "../../providers/detect-format.ts";
import type { FormatName } from "../../providers/format.ts";
import { putIfExists } from "../../repository/deletion-guard.ts";
import {
  createRequestIndexer,
  loadRequestOptions,
  type NativeHistory,
} from "../../repository/request-options-index.ts";
import type { RecallQuery } from "../../retrieval/recall-query.ts";
import { createMemoryStore } from "../../stores/memory.ts";
import { createRandomId } from "../../util/create-random-id.ts";
import { CannotFitError, InputError, OptionsError } from "../../util/errors.ts";
import { asJsonObject, tryParseJson } from "../../util/json.ts";
import { requireOptionsObject } from "../../util/validate-option-names.ts";
import { buildClientResponse, buildHttpCall } from "./build-http-call.ts";

export interface FetchOptions extends CompactorOptions {
  /** An existing compactor, to call its `compact` or to subscribe to it. It replaces the compactor options. */
  readonly compactor?: Compactor;
  /** The fetch to wrap. The default is the global one. */
  readonly fetch?: typeof fetch;
  /** Isolates tenants. A callback must return a string. The default is a hash of each request's credentials. */
  readonly scope?: string | ((request: { readonly url: URL; readonly headers: Headers }) => string | null | undefined);
  /** Computes reports, but sends every request unchanged. */
  readonly shadow?: boolean;
  /** Receives the report of each request that the provider responded to. */
  readonly onReport?: (report: Report) => void;
  /** Called when compaction fails, or the smallest request exceeds the window. The default logs a console warning. */
  readonly onError?: (error: unknown) => void;
}

export interface CompactingFetch {
  (...call: Parameters<typeof fetch>): Promise<Response>;
  /**
   * Answers a recall tool call. `history` is the calling conversation, as a message array or a request body. `args` is
   * the call's arguments, as an object or a JSON string. `options.scope` is required if the wrapper's `scope` is a callback.
   */
  recall(history: unknown, args: unknown, options?: { readonly scope?: string }): Promise<string>;
  /** Resolves when no background summary is running. */
  idle(): Promise<void>;
}

const OPTION_TYPES = {
  fetch: FUNCTION_TYPE,
  shadow: BOOLEAN_TYPE,
  onReport: FUNCTION_TYPE,
  onError: FUNCTION_TYPE,
};
const NO_CHECKPOINT_TEXT = "No folded messages were found for this conversation.";
const INDEX_STORE_BYTES = 32e6;

function logWarning(error: unknown): void {
  console.warn(
    `Foldback sent ${error instanceof CannotFitError ? "the smallest possible request" : "a request unchanged"}. ${error}`,
  );
}

function getNativeHistory(history: unknown, name?: FormatName): NativeHistory {
  const format = detectFormat(history, name);
  return { format, messages: format.getRequestFields(history).messages };
}

/** `createCompactor` validates the other options. */
function validateFetchOptions(options: FetchOptions): void {
  if (typeof options !== "object" || options === null) {
    throw new OptionsError("createFetch takes one options object, such as { budget: 32_000, fetch }.");
  }
  requireOptionsObject(options);
  if (typeof options.scope !== "function") validateOption("scope", options.scope, SCOPE_TYPE);
  for (const [name, type] of Object.entries(OPTION_TYPES)) {
    validateOption(name, options[name as keyof typeof OPTION_TYPES], type);
  }
}

/** Creates a `fetch` that compacts model requests and forwards all other requests unchanged. */
export function createFetch(options: FetchOptions = {}): CompactingFetch {
  validateFetchOptions(options);
  const {
    fetch: customFetch,
    compactor: sharedCompactor,
    scope,
    shadow,
    onReport,
    onError = logWarning,
    ...compactorOptions
  } = options;
  // Bound now, so that the wrapper can replace the global `fetch`.
  const upstreamFetch = customFetch ?? globalThis.fetch.bind(globalThis);
  validateSharedCompactor(sharedCompactor, compactorOptions);
  const compactor = sharedCompactor ?? createCompactor(compactorOptions);
  const { store, waitForSummary } = getCompactorOptions(compactor);
  const indexStore = store ?? createMemoryStore({ maxBytes: INDEX_STORE_BYTES });
  const reportedReasons = new Set<string>();
  const parseBody = createIncrementalJsonParser();
  const indexRequest = createRequestIndexer(async (conversationId, records) =>
    store ? putIfExists(store, conversationId, records) : indexStore.put(conversationId, records),
  );
  const onAttempt: HttpModelCallOptions["onAttempt"] = async (
    { action, conversation, format, model },
    body,
    options,
  ) => {
    if (!conversation) return;
    const history = { ...getNativeHistory(body, format), namedScope: scope && options.scope };
    const state = { conversationId: conversation, isCheckpointReused: action === "reused" };
    // The compactor has already reported a store failure.
    await indexRequest(history, { ...options, model }, state).catch(() => {});
  };

  async function compactingFetch(...call: Parameters<typeof fetch>): Promise<Response> {
    const httpCall = await buildHttpCall(upstreamFetch, ...call);
    if (typeof httpCall === "string" && !reportedReasons.has(httpCall)) {
      reportedReasons.add(httpCall);
      onError(new InputError(httpCall));
    }
    if (typeof httpCall !== "object") return upstreamFetch(...call);
    const { route, headers } = httpCall;
    const modelCall = await runHttpModelCall(
      { ...httpCall, scope: typeof scope === "function" ? requireScope(scope({ url: route.url, headers })) : scope },
      { compactor, parseBody, shadow, waitForSummary, onError, onAttempt },
    );
    const { report } = modelCall;
    if (report && !route.countsOnly) {
      try {
        onReport?.(report);
      } catch (error) {
        // Rethrowing would make the SDK retry a request that was already billed.
        onError(error);
      }
    }
    return buildClientResponse(modelCall);
  }

  return Object.assign(compactingFetch, {
    async recall(history: unknown, args: unknown, recallOptions?: { readonly scope?: string }): Promise<string> {
      const namedScope = recallOptions?.scope ?? scope;
      if (typeof namedScope === "function")
        throw new OptionsError('With a "scope" callback, name the tenant: recall(history, args, { scope }).');
      validateOption("scope", namedScope, SCOPE_TYPE);
      const query: RecallQuery = asJsonObject(typeof args === "string" ? tryParseJson(args) : args);
      const nativeHistory = getNativeHistory(history);
      const requestOptions = await loadRequestOptions(indexStore, { ...nativeHistory, namedScope });
      if (requestOptions) return compactor.recall(nativeHistory.messages, query, requestOptions);
      // A restart empties the default store. A new scope has no stored data, so only `history` is read.
      return store ? NO_CHECKPOINT_TEXT : compactor.recall(history, query, { scope: createRandomId() });
    },
    idle: () => compactor.idle(),
  });
}
