import type { MessagePort, Worker } from "node:worker_threads";
import { InputError, OptionsError, StoreError } from "../util/errors.ts";
import { HttpError } from "./http-error.ts";

/** Functions whose argument and result are plain data. `signal` aborts when the caller's signal does. */
export type RpcMethods<Methods> = {
  readonly [Name in keyof Methods]: (argument: never, signal: AbortSignal) => unknown;
};

interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** Bytes in the argument that the caller no longer needs. They are moved instead of copied. */
  readonly transfer?: Uint8Array | undefined;
}

export interface RpcClient<Remote extends RpcMethods<Remote>> {
  /** Settles when the remote method does, even if `signal` aborts earlier. */
  call<Name extends keyof Remote>(
    name: Name,
    argument: Parameters<Remote[Name]>[0],
    options?: CallOptions,
  ): Promise<Awaited<ReturnType<Remote[Name]>>>;
  /** Calls a synchronous method, and ignores its result. */
  notify<Name extends keyof Remote>(name: Name, argument: Parameters<Remote[Name]>[0]): void;
  /** Call when the other thread has ended. Rejects the pending and later calls, and aborts the running methods. */
  close(error: Error): void;
}

/** Structured cloning loses an error's class and fields. */
type ErrorFields = Pick<Error, "name" | "message" | "stack"> & Partial<Pick<HttpError, "code" | "status">>;

type RpcMessage =
  | { readonly type: "call"; readonly id?: number; readonly name: string; readonly argument: unknown }
  | { readonly type: "abort"; readonly id: number }
  | { readonly type: "return"; readonly id: number; readonly value?: unknown; readonly error?: ErrorFields };

const ERROR_CLASSES = { InputError, OptionsError, StoreError };

function serializeError(error: unknown): ErrorFields {
  const { name, message, stack, code }: NodeJS.ErrnoException = error instanceof Error ? error : new Error("unknown");
  return { name, message, stack, code, ...(error instanceof HttpError && { status: error.status }) };
}

function deserializeError({ status, ...fields }: ErrorFields): Error {
  if (status) return new HttpError(status, fields.code ?? "", fields.message);
  const ErrorClass = ERROR_CLASSES[fields.name as keyof typeof ERROR_CLASSES] ?? Error;
  return Object.assign(new ErrorClass(fields.message), fields);
}

/** Serves `methods` to the thread at the other end of `port`, and returns a client for that thread's methods. */
export function connectRpc<Remote extends RpcMethods<Remote>>(
  port: MessagePort | Worker,
  methods: object,
): RpcClient<Remote> {
  const pendingCalls = new Map<number, PromiseWithResolvers<unknown>>();
  const runningMethods = new Map<number, AbortController>();
  let lastId = 0;
  let closeError: Error | undefined;

  function postMessage(message: RpcMessage, transfer?: Uint8Array): void {
    // Neither shared memory nor a small Buffer, which is a view of a pool, can be moved.
    const ownsBuffer = transfer?.buffer instanceof ArrayBuffer && transfer.byteLength === transfer.buffer.byteLength;
    port.postMessage(message, ownsBuffer ? [transfer.buffer as ArrayBuffer] : []);
  }

  async function runMethod(id: number, name: string, argument: unknown): Promise<void> {
    const controller = new AbortController();
    runningMethods.set(id, controller);
    try {
      postMessage({ type: "return", id, value: await Reflect.get(methods, name)(argument, controller.signal) });
    } catch (error) {
      postMessage({ type: "return", id, error: serializeError(error) });
    }
    runningMethods.delete(id);
  }

  port.on("message", (message: RpcMessage) => {
    if (message.type === "abort") runningMethods.get(message.id)?.abort();
    else if (message.type === "return") {
      const pendingCall = pendingCalls.get(message.id);
      if (message.error) pendingCall?.reject(deserializeError(message.error));
      else pendingCall?.resolve(message.value);
    } else if (message.id === undefined) Reflect.get(methods, message.name)(message.argument);
    else runMethod(message.id, message.name, message.argument);
  });

  return {
    async call(name, argument, { signal, transfer } = {}): Promise<never> {
      if (closeError) throw closeError;
      signal?.throwIfAborted();
      const id = ++lastId;
      postMessage({ type: "call", id, name: String(name), argument }, transfer);
      const abortCall = (): void => postMessage({ type: "abort", id });
      signal?.addEventListener("abort", abortCall);
      try {
        return (await pendingCalls.getOrInsert(id, Promise.withResolvers()).promise) as never;
      } finally {
        pendingCalls.delete(id);
        signal?.removeEventListener("abort", abortCall);
      }
    },
    notify: (name, argument) => postMessage({ type: "call", name: String(name), argument }),
    close(error): void {
      closeError ??= error;
      for (const { reject } of pendingCalls.values()) reject(closeError);
      for (const controller of runningMethods.values()) controller.abort();
    },
  };
}
