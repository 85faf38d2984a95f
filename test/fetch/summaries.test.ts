import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { buildChatBody, PATHS, startFetchFixture } from "./setup.ts";

const SUMMARY_TEXT = "Goal: count the inventory.";
const SUMMARY_OPTIONS = { budget: 24_000, summarize: undefined };
const reply = ({ isSummary }) => ({ text: isSummary ? SUMMARY_TEXT : "Done." });
const getSummaryRequests = ({ requests }) => requests.filter(({ isSummary }) => isSummary);

async function growConversation({ postForJson, fetch }, { format = "openai-chat", ...fields } = {}) {
  for (let steps = 2; steps <= 80; steps += 2) {
    await postForJson({ ...convertChatRequest(buildChatBody(steps), format), ...fields }, { format });
    await fetch.idle();
  }
}

test.each(Object.keys(PATHS))(
  "`model` selects a cheaper summary model at the same %s endpoint, with the same key",
  async (format) => {
    const wrapper = await startFetchFixture({ reply }, { ...SUMMARY_OPTIONS, model: "cheap-model" });
    await growConversation(wrapper, { format });
    const { provider } = wrapper;
    expect(provider.rejections).toEqual([]);
    expect(getSummaryRequests(provider)[0]).toMatchObject({
      format,
      model: "cheap-model",
      headers: { authorization: "Bearer made-up" },
    });
    expect(provider.requests.findLast(({ isSummary }) => !isSummary).raw).toContain(SUMMARY_TEXT);
  },
);

test.each([
  { tool_choice: "required" },
  { response_format: { type: "json_object" } },
  { format: "anthropic", model: "claude-opus-5-5" },
])("a request with %j has no usable cached prefix, so a transcript is sent", async (fields) => {
  const wrapper = await startFetchFixture({ reply }, SUMMARY_OPTIONS);
  await growConversation(wrapper, fields);
  const summaries = getSummaryRequests(wrapper.provider);
  expect(summaries.length).toBeGreaterThan(0);
  expect(summaries.filter(({ body }) => body.tools)).toEqual([]);
});

test("the summary request follows the response whose cache it reuses, and blocks no client request", async () => {
  const { resolve: resumeStream, promise: resumed } = Promise.withResolvers();
  let isResponding = false;
  let ranDuringResponse = null;
  async function replySlowly({ isSummary }) {
    if (isSummary) {
      ranDuringResponse ??= isResponding;
      await resumed;
      return { text: SUMMARY_TEXT };
    }
    isResponding = true;
    await sleep(5);
    isResponding = false;
    return { text: "Done." };
  }
  const { provider, fetch, postForJson, reports } = await startFetchFixture({ reply: replySlowly }, SUMMARY_OPTIONS);
  for (let steps = 2; steps <= 80; steps += 2) {
    await postForJson(buildChatBody(steps));
    await sleep(10);
  }
  expect(reports.map(({ action }) => action)).toContain("folded");
  expect(ranDuringResponse).toBe(false);
  const [{ tokens, cachedTokens }] = getSummaryRequests(provider);
  expect(cachedTokens / tokens).toBeGreaterThanOrEqual(0.9);
  resumeStream();
  await fetch.idle();
});

test("with waitForSummary, the first fold has its summary", async () => {
  const { provider, postForJson } = await startFetchFixture({ reply }, { ...SUMMARY_OPTIONS, waitForSummary: true });
  await postForJson(buildChatBody(100));
  expect(provider.requests.at(-1).raw).toContain(SUMMARY_TEXT);
});

test("a summarizer failure does not affect the client", async () => {
  const failSummaries = ({ isSummary }) => (isSummary ? { status: 503, chunks: ["overloaded"] } : { text: "Done." });
  const wrapper = await startFetchFixture({ reply: failSummaries }, SUMMARY_OPTIONS);
  await growConversation(wrapper);
  expect(getSummaryRequests(wrapper.provider).length).toBeGreaterThan(0);
  expect([wrapper.errors, wrapper.reports.length]).toEqual([[], 40]);
});
