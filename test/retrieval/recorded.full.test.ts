import { expect, test } from "vitest";
import { createCompactor } from "../../src/compactor/create-compactor.ts";
import { recallOriginal } from "../../src/compactor/recall-original.ts";
import { parseDigestTag } from "../../src/messages/digest-tag.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "../stores/fixtures.ts";
import { loadRecordedTranscripts } from "../support/reference.ts";
import { readAllPages } from "./fixtures.ts";

const extractTexts = ({ content, tool_calls }) => [
  ...(Array.isArray(content) ? content.map(({ text }) => text ?? "") : [content ?? ""]),
  ...(tool_calls ?? []).map((call) => call.function.arguments),
];

/** File names, symbols and ids of six characters or more. */
function extractNames(message) {
  const words =
    extractTexts(message)
      .join("\n")
      .replace(/\\[nrt]/g, " ")
      .match(/\w[\w.@-]{4,78}\w/g) ?? [];
  return words.filter((word) => /[a-z][A-Z]|[_.\d]/.test(word) && /[A-Za-z]|\d{6}/.test(word));
}

test("on recorded coding runs, every folded message is recalled, and names absent from the request are found", async ({
  annotate,
}) => {
  const store = closeAfterTest(createDiskStore({ path: createTempDirectory() }));
  const counts = { messages: 0, names: 0, found: 0 };
  for (const { messages } of loadRecordedTranscripts("coding")) {
    const compactor = createCompactor({ budget: 32_000, store });
    let digest: string | undefined;
    let result: Awaited<ReturnType<typeof compactor.prepare>> | undefined;
    let history = [];
    for (const [index, { role }] of messages.entries()) {
      if (role !== "assistant" || index === 0) continue;
      history = messages.slice(0, index);
      result = await compactor.prepare(history, { format: "openai-chat" });
      digest = result.report.digest ?? digest;
    }
    if (!digest) continue;

    const { segmentId: id, nextNumber } = parseDigestTag(digest);
    const sent = new Set(result.request);
    const visible = result.request.flatMap(extractTexts).join("\n");
    for (const [index, message] of history.slice(0, nextNumber).entries()) {
      const native = await recallOriginal(store, `${id}:m${index}`);
      if (!native && (sent.has(message) || extractTexts(message).every((text) => visible.includes(text)))) continue;
      expect(JSON.stringify(native)).toBe(JSON.stringify(message));
      const text = await readAllPages((page) => result.recall({ id: `m${index}`, page }));
      expect(extractTexts(message).every((part) => text.includes(part))).toBe(true);
      if (message.role === "tool" && typeof message.content === "string") expect(text).toBe(message.content);
      counts.messages++;
    }

    const lost = [...new Set(history.flatMap(extractNames))].filter((name) => !visible.includes(name));
    const stride = Math.ceil(lost.length / 500);
    for (const name of lost.filter((_, index) => index % stride === 0)) {
      const [, ...passages] = (await result.recall({ query: name })).split(/^\[\w{14}:m\d+, .*\]$/m);
      counts.names++;
      if (passages.slice(0, 3).some((passage) => passage.includes(name))) counts.found++;
    }
  }
  await annotate(JSON.stringify(counts));
  expect(counts.messages).toBeGreaterThan(1000);
  expect(counts.found / counts.names).toBeGreaterThanOrEqual(0.99);
});
