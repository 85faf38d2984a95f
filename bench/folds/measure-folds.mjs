// Continues one long conversation through several folds. It runs in a separate process.
import { setTimeout } from "node:timers/promises";
import { createCompactor, createMemoryStore } from "../../dist/index.js";
import { generateConversation } from "../support/conversation.mjs";
import { computeMedian } from "../support/statistics.mjs";

const BUDGET = 100_000;
/** The first folds compile the code and fill the caches. */
const WARM_UP_FOLD_COUNT = 2;
const MEASURED_FOLD_COUNT = 9;
/** Stands in for the model call, during which background work runs. */
const MODEL_CALL_MS = 8;

export default async function measureFolds({ messageCount, replacesHistory }) {
  const conversation = generateConversation({ messageCount });
  const compactor = createCompactor({ budget: BUDGET, store: createMemoryStore({ maxBytes: 2 ** 30 }) });
  const [foldDurationsMs, noFoldDurationsMs] = [[], []];
  let messages = JSON.parse(JSON.stringify(conversation.messages));
  while (foldDurationsMs.length < WARM_UP_FOLD_COUNT + MEASURED_FOLD_COUNT) {
    const startMs = performance.now();
    const { request, report } = await compactor.prepare({ model: "gpt-5", messages });
    (report.action === "folded" ? foldDurationsMs : noFoldDurationsMs).push(performance.now() - startMs);
    await Promise.all([compactor.idle(), setTimeout(MODEL_CALL_MS)]);
    messages = (replacesHistory ? request.messages : messages).concat(conversation.generateStep());
  }
  return {
    noFoldMs: computeMedian(noFoldDurationsMs),
    foldMs: computeMedian(foldDurationsMs.slice(WARM_UP_FOLD_COUNT)),
  };
}
