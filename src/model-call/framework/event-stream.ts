import type { Usage } from "../../messages/message.ts";
import type { Failure } from "../../providers/failure.ts";
import type { Attempt, ModelCall } from "../run-model-call.ts";
import { classifyError } from "../send-with-recovery.ts";

/** Interprets one framework's stream events. */
export interface EventParser<Event> {
  /** Whether `event` has no model output, so that a retry is still invisible to the client. */
  isPreamble(event: Event): boolean;
  findFailure(event: Event): Failure | undefined;
  findUsage(event: Event): Usage | undefined;
}

export interface EventStream<Event> {
  /** The events up to and including the first that is not preamble. */
  readonly bufferedEvents: readonly Event[];
  readonly iterator: AsyncIterator<Event>;
}

/** Buffers events until the first output or failure. */
export async function openEventStream<Event>(
  iterator: AsyncIterator<Event>,
  { isPreamble, findFailure }: EventParser<Event>,
): Promise<Attempt<EventStream<Event>>> {
  const bufferedEvents: Event[] = [];
  let failure: Failure | undefined;
  for (let next = await iterator.next(); !next.done; next = await iterator.next()) {
    bufferedEvents.push(next.value);
    failure = findFailure(next.value);
    if (failure || !isPreamble(next.value)) break;
  }
  const response = { bufferedEvents, iterator };
  return { response, failure, cancelResponse: () => closeEventStream(response) };
}

export function closeEventStream({ iterator }: EventStream<unknown>): void {
  iterator.return?.().catch(() => undefined);
}

/** Yields every event unchanged, and reports the usage and late failures to the model call. */
export async function* forwardEvents<Event>(
  { response, recordFailure, recordCompletion }: ModelCall<unknown, EventStream<Event>>,
  { findFailure, findUsage }: EventParser<Event>,
): AsyncGenerator<Event, void> {
  async function recordUsage(event: Event): Promise<Event> {
    const usage = findUsage(event);
    if (usage) await recordCompletion({ usage });
    return event;
  }

  try {
    yield* await Promise.all(response.bufferedEvents.map(recordUsage));
    for (let next = await response.iterator.next(); !next.done; next = await response.iterator.next()) {
      const failure = findFailure(next.value);
      if (failure) await recordFailure(failure);
      yield await recordUsage(next.value);
    }
  } catch (error) {
    const failure = classifyError(error);
    if (failure) await recordFailure(failure);
    throw error;
  } finally {
    closeEventStream(response);
    await recordCompletion();
  }
}
