import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";

const buildMessages = () =>
  Array.from({ length: 41 }, (_, index) => new (index % 2 ? AIMessage : HumanMessage)(`Text ${index}. `.repeat(50)));

test("a mutated LangChain message is parsed again", async () => {
  const compactor = createCompactor({ budget: 100_000 });
  const messages = buildMessages();
  const first = await compactor.prepare(messages);
  messages[3].content = "Short.";
  expect((await compactor.prepare(messages)).report.tokensBefore).toBeLessThan(first.report.tokensBefore);
});

test("isPinned receives a LangChain message again when only lc_kwargs has changed", async () => {
  const compactor = createCompactor({ budget: 3000, isPinned: (_, native) => native.lc_kwargs.isImportant === true });
  const messages = buildMessages();
  expect((await compactor.prepare(messages)).request).not.toContain(messages[11]);
  messages[11].lc_kwargs.isImportant = true;
  expect((await compactor.prepare(messages)).request).toContain(messages[11]);
});
