import { LRUCache } from "lru-cache";
import type { ConversationState } from "../repository/conversation-state.ts";
import { createRandomId } from "../util/create-random-id.ts";
import { getErrorMessage } from "../util/errors.ts";
import type { Warning } from "../util/warning.ts";
import type { PrepareOptions, Result } from "./compactor.ts";
import type { CallEvent, CompactorEvent, CompactorEventData, EventContext, Subscriber } from "./events.ts";

type Listener = (event: CompactorEvent) => void;

/** Adds one request's context to each event. */
export interface RequestEmitter {
  readonly requestId: string;
  /** Sets the conversation id of all later events. */
  setConversation(state: Pick<ConversationState, "facts">): void;
  emit(event: CompactorEventData): void;
  emitWarnings(warnings: readonly Warning[]): void;
  /** For warnings that recur on every request: each is emitted once per `key`. */
  emitWarningsOnce(warnings: readonly Warning[], key: string): void;
  /** Runs `runCall`, and emits its outcome to the subscribers. */
  observeCall<Outcome extends Pick<Result<unknown>, "report" | "manifest">>(
    operation: CallEvent["operation"],
    runCall: () => Promise<Outcome>,
  ): Promise<Outcome>;
}

/** A listener that throws or rejects never fails a request or terminates the process. */
export interface Emitter {
  subscribe(subscriber: Subscriber): () => void;
  openRequest(options: Pick<PrepareOptions, "scope" | "scopeLabel" | "requestId">): RequestEmitter;
}

/** Without a listener, the first warning of each kind that may mean data loss is written to the console. */
function createDataLossLogger(): Listener {
  const unloggedCodes = new Set<Warning["code"]>(["originals-missing", "store-failed", "budget-too-small"]);
  return (event) => {
    if (event.type === "warning" && unloggedCodes.delete(event.code)) console.warn(`foldback: ${event.message}`);
  };
}

function callListener<Event extends { readonly type: string }>(listener: (event: Event) => void, event: Event): void {
  Promise.try(listener, event).catch((error: unknown) =>
    console.warn(`foldback: onEvent failed on "${event.type}". ${getErrorMessage(error)}`),
  );
}

export function createEmitter(listener: Listener = createDataLossLogger()): Emitter {
  const subscribers = new Set<Subscriber>();
  const emittedKeys = new LRUCache<string, true>({ max: 1000 });

  function notifySubscribers(event: CompactorEvent | CallEvent): void {
    for (const subscriber of subscribers) callListener(subscriber, event);
  }

  function emitEvent(event: CompactorEvent): void {
    callListener(listener, event);
    notifySubscribers(event);
  }

  function openRequest({ scope, scopeLabel = scope, requestId = createRandomId() }: PrepareOptions): RequestEmitter {
    let context: EventContext = { scope: scopeLabel, conversationId: undefined, requestId };
    const emit = (event: CompactorEventData): void => emitEvent({ ...event, ...context });
    function emitWarnings(warnings: readonly Warning[]): void {
      for (const warning of warnings) emit({ type: "warning", ...warning });
    }
    return {
      requestId,
      emit,
      emitWarnings,
      setConversation({ facts: { conversationId } }): void {
        context = { ...context, conversationId };
      },
      emitWarningsOnce(warnings, key): void {
        if (warnings.length === 0 || emittedKeys.has(key)) return;
        emittedKeys.set(key, true);
        emitWarnings(warnings);
      },
      observeCall(operation, runCall): ReturnType<typeof runCall> {
        if (subscribers.size === 0) return runCall();
        const startTimeMs = performance.now();
        const buildFields = (): Omit<CallEvent, "type"> => ({
          ...context,
          operation,
          durationMs: performance.now() - startTimeMs,
        });
        return runCall().then(
          (outcome) => {
            const { report, manifest } = outcome;
            notifySubscribers({ type: "request", report, manifest, ...buildFields() });
            return outcome;
          },
          (error: unknown) => {
            notifySubscribers({ type: "request-failed", error, ...buildFields() });
            throw error;
          },
        );
      },
    };
  }

  return {
    openRequest,
    subscribe(subscriber): () => void {
      subscribers.add(subscriber);
      return () => void subscribers.delete(subscriber);
    },
  };
}
