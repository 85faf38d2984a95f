import type { Store } from "../stores/store.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";

/** A chunk of originals has up to a few hundred kilobytes, and a read decodes all of its values at once. */
const KEYS_PER_READ = 16;

/** The records of a conversation whose keys pass `isIncluded`. A record that is deleted meanwhile has no value. */
export async function* loadRecords(
  store: Store,
  conversationId: string,
  isIncluded: (key: string) => boolean,
): AsyncGenerator<{ key: string; value: unknown }> {
  const keys = (await store.keys(conversationId)).filter(isIncluded);
  const yieldIfDue = createEventLoopYielder();
  for (let start = 0; start < keys.length; start += KEYS_PER_READ) {
    const batch = keys.slice(start, start + KEYS_PER_READ);
    const values = await store.get(batch);
    yield* batch.map((key, index) => ({ key, value: values[index] }));
    await yieldIfDue();
  }
}
