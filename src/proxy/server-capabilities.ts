import { json } from "node:stream/consumers";
import { LRUCache } from "lru-cache";
import * as z from "zod/mini";
import type { Connection } from "./connection.ts";
import type { HeaderRecord } from "./headers.ts";

/** The capabilities that a model server reports. */
export interface ServerCapabilities {
  readonly window?: number;
  /** The number of requests that it processes concurrently. */
  readonly slotCount?: number;
  /** The model is not loaded yet, so a later probe may return the window. */
  readonly isLoading?: boolean;
}

export interface CapabilitiesQuery {
  readonly model: string;
  /** The client's credentials, which these servers require on every route. */
  readonly headers: HeaderRecord;
}

/** Sends a GET, or a POST if there is a `body`. Returns undefined unless the response is JSON with status 200. */
type FetchJson = (path: string, body?: object) => Promise<unknown>;

const PROBE_TIMEOUT_MS = 2_000;
const CACHE_TTL_MS = 60_000;
/** A model that is still unloaded after this many probes, such as an Ollama cloud model, never loads. */
const MAX_LOADING_ATTEMPTS = 3;

const optionalCount = z.catch(z.optional(z.int().check(z.gte(1))), undefined);
const modelList = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      meta: z.nullish(z.object({ n_ctx: optionalCount })),
      max_model_len: optionalCount,
      max_input_tokens: optionalCount,
      context_length: optionalCount,
      loaded_context_length: optionalCount,
      state: z.optional(z.unknown()),
    }),
  ),
});
const llamaProps = z.object({
  default_generation_settings: z.object({ n_ctx: optionalCount }),
  total_slots: optionalCount,
});
const liteLlmModels = z.object({
  data: z.array(z.object({ model_name: z.string(), model_info: z.object({ max_input_tokens: optionalCount }) })),
});
const ollamaModels = z.object({ models: z.array(z.object({ name: z.string(), context_length: optionalCount })) });
const ollamaDetails = z.object({ parameters: z.string() });

/** Probes vLLM, llama.cpp and gateways. llama.cpp accepts any model name when it serves one model. */
async function probeModelList(fetchJson: FetchJson, model: string): Promise<ServerCapabilities | undefined> {
  const models = modelList.safeParse(await fetchJson("/v1/models")).data?.data ?? [];
  const entry = models.find(({ id }) => id === model) ?? (models.length === 1 ? models[0] : undefined);
  if (entry?.max_model_len) return { window: entry.max_model_len, slotCount: Infinity };
  const gatewayWindow = entry?.id === model ? (entry.max_input_tokens ?? entry.context_length) : undefined;
  const window = entry?.meta?.n_ctx ?? gatewayWindow;
  return window ? { window } : undefined;
}

/** A model group may have several deployments, and any of them may receive the request. */
async function probeLiteLlm(fetchJson: FetchJson, model: string): Promise<ServerCapabilities | undefined> {
  const deployments = liteLlmModels.safeParse(await fetchJson("/v1/model/info")).data?.data ?? [];
  const windows = deployments.flatMap(
    ({ model_name, model_info }) => (model_name === model && model_info.max_input_tokens) || [],
  );
  return windows.length > 0 ? { window: Math.min(...windows) } : undefined;
}

/** In router mode the server has a window only for a named model. The probe must not load that model. */
async function probeLlamaCpp(fetchJson: FetchJson, model: string): Promise<ServerCapabilities | undefined> {
  let props = llamaProps.safeParse(await fetchJson("/props")).data;
  if (props && !props.default_generation_settings.n_ctx) {
    props = llamaProps.safeParse(await fetchJson(`/props?${new URLSearchParams({ model, autoload: "false" })}`)).data;
    if (!props?.default_generation_settings.n_ctx) return { isLoading: true };
  }
  return props && { window: props.default_generation_settings.n_ctx, slotCount: props.total_slots };
}

/** Reads the window that the model was loaded with. Its training window is often 30 times larger. */
async function probeOllama(fetchJson: FetchJson, model: string): Promise<ServerCapabilities | undefined> {
  const runningModels = ollamaModels.safeParse(await fetchJson("/api/ps")).data?.models;
  if (!runningModels) return undefined;
  const window = runningModels.find(({ name }) => name === model || name === `${model}:latest`)?.context_length;
  if (window) return { window, slotCount: 1 };
  const { parameters = "" } = ollamaDetails.safeParse(await fetchJson("/api/show", { model })).data ?? {};
  return { window: Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1]) || undefined, slotCount: 1, isLoading: true };
}

async function probeLmStudio(fetchJson: FetchJson, model: string): Promise<ServerCapabilities | undefined> {
  const entry = modelList.safeParse(await fetchJson("/api/v0/models")).data?.data.find(({ id }) => id === model);
  const window = entry?.loaded_context_length;
  return window || entry?.state ? { window, slotCount: 1, isLoading: !window } : undefined;
}

/** Probes once per model, and again in the background after `CACHE_TTL_MS`. Never rejects. */
export function createCapabilitiesLoader({
  connection,
  rootPath,
}: {
  readonly connection: Connection;
  readonly rootPath: string;
}): (query: CapabilitiesQuery) => Promise<ServerCapabilities> {
  async function probeServer({ model, headers }: CapabilitiesQuery): Promise<ServerCapabilities> {
    let isTemporaryFailure = false;
    const fetchJson: FetchJson = async (path, body) => {
      try {
        const upstreamResponse = await connection.sendRequest({
          method: body ? "POST" : "GET",
          path: rootPath + path,
          headers: { ...headers, ...(body && { "content-type": "application/json" }) },
          body: body && JSON.stringify(body),
          signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
        });
        if (upstreamResponse.status === 200) return await json(upstreamResponse.body);
        // The server is starting, or this client's key is invalid.
        isTemporaryFailure ||= upstreamResponse.status === 503 || upstreamResponse.status === 401;
        upstreamResponse.cancelBody();
      } catch (error) {
        isTemporaryFailure ||= (error as NodeJS.ErrnoException).code === "ECONNREFUSED";
      }
      return undefined;
    };
    const probeResults = await Promise.all(
      [probeLlamaCpp, probeOllama, probeLmStudio, probeModelList, probeLiteLlm].map((probe) => probe(fetchJson, model)),
    );
    const window = probeResults.find((capabilities) => capabilities?.window)?.window;
    const isLoading = probeResults.some((capabilities) => capabilities?.isLoading) || (isTemporaryFailure && !window);
    return { window, slotCount: probeResults.find((capabilities) => capabilities?.slotCount)?.slotCount, isLoading };
  }

  const cache = new LRUCache<string, ServerCapabilities & { readonly attemptCount: number }, CapabilitiesQuery>({
    max: 256,
    ttl: CACHE_TTL_MS,
    allowStale: true,
    ignoreFetchAbort: true,
    async fetchMethod(_, previous, { context }) {
      const capabilities = await probeServer(context);
      const attemptCount = capabilities.isLoading ? (previous?.attemptCount ?? 0) + 1 : 0;
      // An idle server unloads its model, and loads it again with the same window.
      return {
        ...capabilities,
        window: capabilities.window ?? previous?.window,
        slotCount: capabilities.slotCount ?? previous?.slotCount,
        attemptCount,
      };
    },
  });

  return async (query) => {
    const cached = cache.peek(query.model);
    const forceRefresh = cached?.isLoading === true && cached.attemptCount < MAX_LOADING_ATTEMPTS;
    return (await cache.fetch(query.model, { context: query, forceRefresh, allowStale: !forceRefresh })) ?? {};
  };
}
