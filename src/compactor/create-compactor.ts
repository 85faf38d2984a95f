import { clipResult } from "../digest/clip/clip-result.ts";
import { createDigestBuilder } from "../digest/create-digest-builder.ts";
import { resolvePolicy } from "../policy/resolve-policy.ts";
import { serializePolicy } from "../policy/serialize-policy.ts";
import { createConfiguredEmbedder } from "../providers/http/create-configured-embedder.ts";
import { createEmbeddingRecords } from "../repository/embedding-records.ts";
import { serializeLegacyPolicy } from "../repository/keys.ts";
import { createSummaryCache } from "../repository/summary-cache.ts";
import { createRetriever } from "../retrieval/automatic/create-retriever.ts";
import { createSemanticSearch, type SemanticSearchFactory } from "../retrieval/create-semantic-search.ts";
import { createMemoryStore } from "../stores/memory.ts";
import type { Store } from "../stores/store.ts";
import { toAsyncStore } from "../stores/to-async-store.ts";
import { createSummaryService } from "../summary/create-summary-service.ts";
import { estimateTokens } from "../tokens/estimate-tokens.ts";
import { getErrorMessage } from "../util/errors.ts";
import { redactSecrets } from "../util/redact-secrets.ts";
import type { Compactor, CompactorOptions } from "./compactor.ts";
import { createBackgroundTasks } from "./create-background-tasks.ts";
import { createCompactMethod } from "./create-compact-method.ts";
import { createEmitter } from "./create-emitter.ts";
import { createPipeline, type Pipeline } from "./create-pipeline.ts";
import { describeExecution } from "./describe-execution.ts";
import { validateCompactorOptions } from "./validate-options.ts";

function createConfiguredSemanticSearch(options: CompactorOptions, store: Store): SemanticSearchFactory | undefined {
  const embedTexts = options.embedTexts ?? createConfiguredEmbedder(options);
  if (!embedTexts) return undefined;
  const prepareText = (text: string): string => (options.redactSecrets === false ? text : redactSecrets(text));
  return createSemanticSearch({
    embedTexts: (texts, embedOptions) => embedTexts(texts.map(prepareText), embedOptions),
    records: createEmbeddingRecords(store, options.embeddingModel ?? options.embeddingUrl ?? String(embedTexts)),
  });
}

const optionsByCompactor = new WeakMap<Compactor, CompactorOptions>();

/** For an integration that is given an existing compactor. */
export function getCompactorOptions(compactor: Compactor): CompactorOptions {
  return optionsByCompactor.get(compactor) ?? {};
}

/** One compactor serves any number of concurrent conversations. */
export function createCompactor(options: CompactorOptions = {}): Compactor {
  const policy = resolvePolicy(validateCompactorOptions(options));
  const { countTokens = estimateTokens, summarize, strategy, waitUntil } = options;
  const emitter = createEmitter(options.onEvent);
  const store = options.store ? toAsyncStore(options.store) : createMemoryStore();
  const backgroundTasks = createBackgroundTasks(waitUntil);
  const openSemanticSearch = createConfiguredSemanticSearch(options, store);
  const createStorePipeline = (store: Store): Pipeline =>
    createPipeline({
      compactorConfig: {
        ...options,
        policy: { ...policy, strategy },
        serializedPolicy: serializePolicy({ ...policy, strategy }),
        serializedLegacyPolicy: serializeLegacyPolicy(policy),
        hasDefaultStore: !options.store,
      },
      store,
      emitter,
      backgroundTasks,
      openRetriever: (events) =>
        createRetriever(
          openSemanticSearch?.((error) => {
            const message = `Retrieval uses words only, because embedding failed. ${getErrorMessage(error)}`;
            events.emit({ type: "warning", code: "embedding-failed", message });
          }),
        ),
      digestBuilder: createDigestBuilder({ ...policy, countTokens }),
      summaryService: createSummaryService({
        options: { ...policy, summarize },
        cache: createSummaryCache(store, policy),
        countTokens,
        describeExecution: (call, result) => describeExecution(call, result, policy.tools),
        clipResult: (text, maxChars) =>
          clipResult({ text, tokenBudget: maxChars, countTokens: ({ length }) => length }),
      }),
    });

  const pipeline = createStorePipeline(store);
  const compactor: Compactor = {
    prepare: (request, callOptions = {}) => pipeline.prepareRequest(request, callOptions),
    compact: createCompactMethod(pipeline, store, createStorePipeline),
    undo: (request, callOptions = {}) => pipeline.undoManualFold(request, callOptions),
    recall: (request, query, callOptions = {}) => pipeline.recallFromRequest(request, query, callOptions),
    subscribe: emitter.subscribe,
    idle: backgroundTasks.waitUntilIdle,
  };
  optionsByCompactor.set(compactor, options);
  return compactor;
}
