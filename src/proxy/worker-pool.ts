import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import { BACKGROUND_TIMEOUT_MS, MAX_TIMER_DELAY_MS } from "../summary/run-with-timeout.ts";
import { OptionsError } from "../util/errors.ts";
import type { HandlerOptions } from "./options.ts";
import { connectRpc, type RpcClient } from "./rpc.ts";
import type { MainThreadMethods, WorkerMethods } from "./worker-protocol.ts";

/** Each worker has its own caches, so this number bounds the proxy's memory. */
const MAX_LARGE_BODY_WORKERS = availableParallelism() > 2 ? 2 : 1;
/** An idle worker closes this long after the timeout of a summary that its last request may have started. */
const IDLE_MARGIN_MS = 10_000;

export type WorkerClient = RpcClient<WorkerMethods>;

/** One permanent worker handles small bodies. Large ones go to workers that start on demand, so as not to delay it. */
export interface WorkerPool {
  /** `conversationKey` is set for a large body. The worker that last had that key has most likely cached its messages. */
  runTask<Value>(task: (worker: WorkerClient) => Promise<Value>, conversationKey?: number): Promise<Value>;
  close(): Promise<unknown>;
}

interface WorkerHandle {
  readonly client: Promise<WorkerClient>;
  taskCount: number;
  idleTimer?: NodeJS.Timeout;
  close(): Promise<void>;
}

function cloneOption([name, value]: [string, unknown]): [string, unknown] {
  try {
    return [name, structuredClone(value)];
  } catch {
    throw new OptionsError(
      `The proxy's option "${name}" must be plain data, as in a configuration file, not a function.`,
    );
  }
}

/** Rejects if the options are invalid or the store cannot be opened. */
export async function openWorkerPool(options: HandlerOptions, methods: MainThreadMethods): Promise<WorkerPool> {
  const workerOptions = Object.fromEntries(Object.entries(options).map(cloneOption)) as unknown as HandlerOptions;
  const handles = new Set<WorkerHandle>();
  const closingWorkers = new Set<Promise<unknown>>();
  const handlesByConversation = new LRUCache<number, WorkerHandle>({ max: 1_000 });
  const summaryTimeoutMs = options.summaryTimeoutMs ?? BACKGROUND_TIMEOUT_MS;
  const idleTimeoutMs = Math.min(summaryTimeoutMs + IDLE_MARGIN_MS, MAX_TIMER_DELAY_MS);
  let isClosed = false;

  function startWorker(): WorkerHandle {
    if (isClosed) throw new Error("The proxy has closed.");
    const worker = new Worker(createRequire(import.meta.url).resolve("#proxy-worker"), { execArgv: [] });
    const client = connectRpc<WorkerMethods>(worker, methods);
    const handle: WorkerHandle = {
      client: client.call("open", workerOptions).then(
        () => client,
        async (error: Error) => {
          await handle.close();
          throw error;
        },
      ),
      taskCount: 0,
      async close(): Promise<void> {
        handles.delete(handle);
        clearTimeout(handle.idleTimer);
        const closing = client.call("close", undefined).finally(() => worker.terminate());
        closingWorkers.add(closing);
        await closing.catch(() => {});
        closingWorkers.delete(closing);
      },
    };
    let exitError = new Error("The worker has exited.");
    worker.on("error", (error: Error) => {
      exitError = error;
    });
    // The worker's last messages may arrive after "error", but not after "exit".
    worker.on("exit", () => {
      handles.delete(handle);
      client.close(exitError);
    });
    handles.add(handle);
    return handle;
  }

  let smallBodyHandle = startWorker();
  await smallBodyHandle.client;

  function selectWorker(conversationKey: number | undefined): WorkerHandle {
    if (conversationKey === undefined) {
      if (!handles.has(smallBodyHandle)) smallBodyHandle = startWorker();
      return smallBodyHandle;
    }
    const previous = handlesByConversation.get(conversationKey);
    const candidates = [...handles].filter((handle) => handle !== smallBodyHandle);
    const [leastLoaded] = candidates.toSorted((a, b) => a.taskCount - b.taskCount);
    const preferred = candidates.find((handle) => handle === previous) ?? leastLoaded;
    // A busy worker is shared only at the limit, because a fold delays the start and the end of its other responses.
    const handle =
      [preferred, leastLoaded].find((candidate) => candidate?.taskCount === 0) ??
      (preferred && candidates.length >= MAX_LARGE_BODY_WORKERS ? preferred : startWorker());
    handlesByConversation.set(conversationKey, handle);
    return handle;
  }

  return {
    async runTask<Value>(task: (worker: WorkerClient) => Promise<Value>, conversationKey?: number): Promise<Value> {
      const handle = selectWorker(conversationKey);
      clearTimeout(handle.idleTimer);
      handle.taskCount++;
      try {
        return await task(await handle.client);
      } finally {
        if (--handle.taskCount === 0 && conversationKey !== undefined)
          handle.idleTimer = setTimeout(handle.close, idleTimeoutMs).unref();
      }
    },
    close(): Promise<unknown> {
      isClosed = true;
      return Promise.allSettled([...closingWorkers, ...[...handles].map((handle) => handle.client.then(handle.close))]);
    },
  };
}
