import { expect, test } from "vitest";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";
import { createRecordingCompactor, generateTurns } from "../support/simulate-client.ts";
import { startLlama } from "../support/start-llama.ts";

test("llama.cpp embeds a fold in the background, and then a question", async () => {
  const llama = await startLlama(4096, { "--embeddings": [], "--pooling": "mean", "-ub": 2048 });
  const { prepareMessages, store, warnings } = createRecordingCompactor({ summarize: false, embeddingUrl: llama.url });
  const messages = generateTurns("ann", 40, 100).slice(0, -1);
  const { report } = await prepareMessages(messages);
  const keys = (await store.keys(report.conversation)).filter((key) => key.startsWith("embedding:"));
  const [{ dimensionCount, bytes }] = await store.get(keys);
  expect(bytes.length / dimensionCount).toBeGreaterThanOrEqual(report.range.length);

  const answered = await prepareMessages([
    ...messages,
    buildAssistantMessage("Done."),
    buildUserMessage("What was ann-a7?"),
  ]);
  expect(answered.report.retrieved.numbers).toContain(15);
  expect(warnings.filter(({ code }) => code === "embedding-failed")).toEqual([]);
});
