// The entry point of a worker thread. worker-protocol.ts describes the division of work.
import { type MessagePort, parentPort } from "node:worker_threads";
import type { Result } from "../compactor/compactor.ts";
import { createCompactor } from "../compactor/create-compactor.ts";
import { createMemoryStore } from "../stores/memory.ts";
import type { Store } from "../stores/store.ts";
import { buildTelemetryRecord } from "../telemetry/build-telemetry-record.ts";
import { createCompactingHandler } from "./create-compacting-handler.ts";
import { findDeletedConversations } from "./dashboard/find-deleted-conversations.ts";
import { convertCompactorEvent, type EmitEvent } from "./events.ts";
import { openProxyStore } from "./proxy-store.ts";
import { connectRpc } from "./rpc.ts";
import type { MainThreadMethods, WorkerMethods } from "./worker-protocol.ts";

const SHADOW_STORE_BYTES = 128 * 2 ** 20;

const recallFunctions = new Map<string, Result<unknown>["recall"]>();
let store: Store | undefined;
/** Shadow mode has no recall, so it writes no text to the default store. */
let hasPrivateStore = false;
let compactAndForward: WorkerMethods["handleModelRequest"];

const methods: WorkerMethods = {
  async open(options): Promise<void> {
    const {
      upstream,
      agentRun,
      store: location,
      storeLimits,
      shadow,
      dashboard,
      telemetry,
      maxBodyBytes,
      scopeHeader,
      ...policy
    } = options;
    // These endpoints are called with `fetch`.
    if (policy.summaryUrl || policy.summaryApi || policy.embeddingUrl) {
      (await import("./create-dispatcher.ts")).installGlobalDispatcher();
    }
    hasPrivateStore = Boolean(shadow && !location && !process.env.FOLDBACK_STORE);
    store = hasPrivateStore
      ? createMemoryStore({ maxBytes: SHADOW_STORE_BYTES, onEvict() {} })
      : await openProxyStore({ store: location, storeLimits, emitEvent });
    const compactor = createCompactor({
      ...policy,
      ...(shadow && { summarize: false }),
      store,
      onEvent(event) {
        const proxyEvent = convertCompactorEvent(event);
        if (proxyEvent) emitEvent(proxyEvent);
      },
    });
    if (telemetry) {
      compactor.subscribe((event) => {
        const record = buildTelemetryRecord(event);
        if (record) mainThread.notify("recordTelemetry", { requestId: event.requestId, record });
      });
    }
    compactAndForward = createCompactingHandler({
      ...options,
      compactor,
      emitEvent,
      mainThread,
      ...(agentRun && { recallFunctions }),
    });
  },
  handleModelRequest: (request, signal) => compactAndForward(request, signal),
  answerRecall: async ({ requestId, query }) => recallFunctions.get(requestId)?.(query) ?? "",
  releaseRequest: (requestId) => void recallFunctions.delete(requestId),
  findDeletedConversations: async (conversations) =>
    hasPrivateStore ? [] : findDeletedConversations(store as Store, conversations),
  close: async () => store?.close(),
};

const mainThread = connectRpc<MainThreadMethods>(parentPort as MessagePort, methods);
const emitEvent: EmitEvent = (event) => mainThread.notify("emitEvent", event);
