import { expect, test } from "vitest";
import { buildToolOutput, RULE, startFetchFixture } from "./setup.ts";

const CLAUDE = { model: "claude-opus-5-5", max_tokens: 500, thinking: { type: "adaptive" } };
const calls = [{ name: "read" }];
const getBlocks = ({ body }) => body.messages.flatMap(({ content }) => content);

async function runClaudeLoop(postForJson, steps) {
  const messages = [{ role: "user", content: RULE }];
  for (let step = 0; step < steps; step++) {
    const { content } = await postForJson({ ...CLAUDE, messages }, { format: "anthropic" });
    const result = { type: "tool_result", tool_use_id: content.at(-1).id, content: buildToolOutput(step) };
    messages.push({ role: "assistant", content }, { role: "user", content: [result] });
  }
}

test("a server tool's call and its unknown result block are retained or folded together", async () => {
  let serial = 0;
  const reply = () => {
    const id = `srvtoolu_${serial++}`;
    const result = { type: "oracle_tool_result", tool_use_id: id, content: buildToolOutput(serial) };
    return { calls, extra: [{ type: "server_tool_use", id, name: "oracle", input: {} }, result] };
  };
  const { provider, postForJson } = await startFetchFixture({ reply }, { budget: 8000 });
  await runClaudeLoop(postForJson, 40);
  const blocks = getBlocks(provider.requests.at(-1));
  const retainedIds = blocks.filter(({ type }) => type === "server_tool_use").map(({ id }) => id);
  expect(provider.rejections).toEqual([]);
  expect(retainedIds).not.toContain("srvtoolu_0");
  expect(blocks.filter(({ type }) => type === "oracle_tool_result").map((block) => block.tool_use_id)).toEqual(
    retainedIds,
  );
});

test("encrypted reasoning is folded with its call", async () => {
  const { provider, postForJson } = await startFetchFixture({ reply: () => ({ calls }) }, { budget: 8000 });
  const input = [{ role: "user", content: RULE }];
  for (let step = 0; step < 40; step++) {
    const response = await postForJson({ model: "gpt-5", store: false, input }, { format: "openai-responses" });
    input.push(...response.output, {
      type: "function_call_output",
      call_id: response.output[1].call_id,
      output: buildToolOutput(step),
    });
  }
  const countItems = (expectedType) =>
    provider.requests.at(-1).body.input.filter(({ type }) => type === expectedType).length;
  expect(provider.rejections).toEqual([]);
  expect(countItems("function_call")).toBeLessThan(39);
  expect(countItems("reasoning")).toBe(countItems("function_call"));
});

test("thinking that a fold invalidated is dropped once, and all later thinking is retained", async () => {
  const { provider, postForJson, reports } = await startFetchFixture({ reply: () => ({ calls }) }, { budget: 8000 });
  await runClaudeLoop(postForJson, 80);
  let sinceFold = -1;
  const expected = reports.map(({ action }) => {
    sinceFold = action === "folded" ? 0 : sinceFold + 1;
    return sinceFold;
  });
  expect(provider.rejections).toEqual([]);
  expect(reports.filter(({ action }) => action === "folded").length).toBeGreaterThan(1);
  expect(provider.requests.map((request) => getBlocks(request).filter(({ thinking }) => thinking).length)).toEqual(
    expected,
  );
});
