import { expect, test, vi } from "vitest";
import { createCompactor, createMemoryStore, deleteScope } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "../stores/fixtures.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { buildChatBody, buildToolOutput, PATHS, startFetchFixture } from "./setup.ts";

test("recall reads only the caller's conversation", async () => {
  const { fetch, postForJson } = await startFetchFixture({}, { budget: 8000 });
  const [red, blue] = ["\nkey crimson", "\nkey cobalt"].map((tag) => buildChatBody(60, { tag }));
  await postForJson(red);
  await postForJson(blue);
  expect(await fetch.recall(red.messages, { query: "crimson" })).toContain("key crimson");
  expect(await fetch.recall(blue, '{"query":"cobalt"}')).toContain("key cobalt");
  expect(await fetch.recall(blue.messages, { query: "crimson" })).not.toContain("key crimson");
  expect(await fetch.recall(buildChatBody(60).messages, { query: "crimson" })).toMatch(/^Nothing .* matches/);
});

test.each(Object.keys(PATHS))("a new process recalls from a %s history before it has sent anything", async (format) => {
  const path = createTempDirectory();
  const first = createDiskStore({ path });
  const { postForJson } = await startFetchFixture({}, { budget: 8000, store: first });
  for (const steps of [30, 60]) await postForJson(convertChatRequest(buildChatBody(steps), format), { format });
  await first.close();

  const restarted = createFetch({ budget: 8000, store: closeAfterTest(createDiskStore({ path })) });
  const later = convertChatRequest(buildChatBody(62), format);
  for (const history of [later, formats[format].getRequestFields(later).messages]) {
    expect(await restarted.recall(history, { query: "entry 3-17 of the inventory" })).toContain("entry 3-17 of");
    expect(await restarted.recall(history, { query: "entry 45-17 of the inventory" })).toContain("entry 45-17 of");
  }
});

test.each(Object.keys(PATHS))(
  "with the default store, a full %s history is recalled after a restart",
  async (format) => {
    const { fetch, postForJson } = await startFetchFixture({}, { budget: 8000 });
    const request = convertChatRequest(buildChatBody(60), format);
    await postForJson(request, { format });
    const [heading, ...expectedLines] = (await fetch.recall(request, { id: "m8" })).split("\n");
    const qualifiedId = /\w{14}:m8/.exec(heading)[0];
    expect(expectedLines).toHaveLength(30);

    const onEvent = vi.fn();
    const options = { budget: 8000, onEvent, summarize: vi.fn() };
    for (const restarted of [createFetch(options), createCompactor(options)]) {
      for (const history of [request, formats[format].getRequestFields(request).messages]) {
        for (const id of ["m8", qualifiedId])
          expect((await restarted.recall(history, { id })).split("\n").slice(1)).toEqual(expectedLines);
        expect(await restarted.recall(history, { query: "entry 45-17 of" })).toContain("entry 45-17 of");
      }
    }
    expect(onEvent).not.toHaveBeenCalled();
    expect(options.summarize).not.toHaveBeenCalled();
  },
);

test.each([
  { window: 30_000, replyTokens: 25_000 },
  { budget: 30_000, countTokens: ({ length }) => length },
  { budget: 8000, preset: "compression", keepRecentMessages: 1 },
])("with %o, a clipped result has the same pages after a restart", async (options) => {
  const request = buildChatBody(1, { tag: buildToolOutput(99, 2000) });
  const embedTexts = vi.fn();
  const result = await createCompactor(options).prepare(request);
  const query = { id: result.report.clipped[0].id, page: 2 };
  const expectedText = await result.recall(query);
  const text = await createCompactor({ ...options, embedTexts }).recall(request, query);
  expect(text).toContain("page 2 of");
  expect(text.replace(/\w{14}:/, "")).toBe(expectedText.replace(/\w{14}:/, ""));
  expect(embedTexts).not.toHaveBeenCalled();
});

test("after a restart, a clip id reads its message in a history that dropped older ones", async () => {
  const { messages } = buildChatBody(9);
  messages.at(-1).content = buildToolOutput(99, 2000);
  const { report } = await createCompactor({ budget: 8000 }).prepare(messages);
  const query = { id: report.clipped[0].id, lines: "1000" };
  const text = await createFetch({ budget: 8000 }).recall(messages.toSpliced(2, 6), query);
  expect(text).toContain("entry 99-999 of");
  expect(await createFetch({ budget: 8000 }).recall(buildChatBody(9), query)).toMatch(/^Nothing is stored under/);
});

test("after a restart, the answer to a message number states that it cannot be verified", async () => {
  const [heading] = (await createCompactor({ budget: 8000 }).recall(buildChatBody(60), "m8")).split("\n");
  expect(heading).toMatch(/^\[\w{14}:m8, .* counted in the current history/);
});

test("after a restart, every message of a full history is recalled by its number, without a fold", async () => {
  const { messages } = buildChatBody(40);
  const countTokens = vi.fn(({ length }) => Math.ceil(length / 4));
  const compactor = createCompactor({ budget: 8000, countTokens });
  await compactor.recall(messages, "m1");
  countTokens.mockClear();
  for (const [number, { role, content }] of messages.entries())
    if (role !== "system") expect(await compactor.recall(messages, `m${number}`)).toContain(content ?? "[call ");
  expect(countTokens).not.toHaveBeenCalled();
});

test("an id that a tool mentions does not read the caller's message with that number", async () => {
  const history = buildChatBody(10, { tag: "See aaaaabbbbbcccc:m8." });
  expect(await createCompactor().recall(history, "aaaaabbbbbcccc:m8")).toMatch(/^Nothing is stored under the id/);
});

test("a message id of a quoted digest does not read the caller's message with that number", async () => {
  const { request } = await createCompactor({ budget: 8000 }).prepare(buildChatBody(60));
  const digest = request.messages.find(({ content }) => content?.includes("<foldback-record")).content;
  const id = `${/id="(\w{14})"/.exec(digest)[1]}:m8`;
  const history = buildChatBody(10, { tag: `A subagent wrote: ${digest}` });
  expect(await createCompactor().recall(history, { id })).toMatch(/^Nothing is stored under the id/);
});

test("after a restart, a search finds the clipped result before an unanswered recall call", async () => {
  const { messages } = buildChatBody(1, { tag: buildToolOutput(99, 2000) });
  const call = { id: "call_r", type: "function", function: { name: "foldback_recall", arguments: "{}" } };
  for (const history of [messages, [...messages, { role: "assistant", content: null, tool_calls: [call] }]]) {
    const text = await createFetch({ budget: 8000 }).recall(history, { query: "entry 99-1000 of" });
    expect(text).toContain("entry 99-1000 of");
  }
});

test("another replica recalls a clipped result, even if the first attempt failed to connect", async () => {
  const store = createMemoryStore();
  let attemptCount = 0;
  const flakyFetch = (...call) =>
    attemptCount++ === 0 ? Promise.reject(new TypeError("fetch failed")) : fetch(...call);
  const { postForJson, reports } = await startFetchFixture({}, { budget: 8000, store, fetch: flakyFetch });
  const body = buildChatBody(1, { tag: buildToolOutput(99, 2000) });
  await expect(postForJson(body)).rejects.toThrow("fetch failed");
  await postForJson(body);
  expect(reports[0].action).toBe("reused");
  const replica = createFetch({ budget: 8000, store });
  expect(await replica.recall(body.messages, { query: "entry 99-1000 of" })).toContain("entry 99-1000 of");
});

test("deleting a conversation deletes its request options", async () => {
  const store = createMemoryStore();
  const { fetch, postForJson, reports } = await startFetchFixture({}, { budget: 8000, store });
  await postForJson(buildChatBody(60));
  await store.delete(reports[0].conversation);
  expect(await fetch.recall(buildChatBody(60), { query: "inventory" })).toMatch(/No folded messages/);
});

test("a scope callback separates tenants that share a credential and a history", async () => {
  const store = createMemoryStore();
  let tenant = "red";
  const { fetch, postForJson } = await startFetchFixture(
    {},
    { budget: 8000, store, scope: ({ headers }) => headers.has("content-type") && tenant },
  );
  const [body, query] = [buildChatBody(60), { query: "entry 3-17 of the inventory" }];
  await postForJson(body);
  tenant = "blue";
  await postForJson(body);
  await deleteScope(store, "blue");
  expect(await fetch.recall(body, query, { scope: "red" })).toContain("entry 3-17 of");
  expect(await fetch.recall(body, query, { scope: "blue" })).toMatch(/No folded messages/);
  await expect(fetch.recall(body, query)).rejects.toThrow("name the tenant");
  tenant = undefined;
  await expect(postForJson(body)).rejects.toThrow("must return a non-empty string");
});

test.each([
  ["drops its oldest messages", (messages) => [messages[0], ...messages.slice(5)]],
  [
    "blanks its oldest results",
    (messages) =>
      messages.map((item, index) => (item.role === "tool" && index < 9 ? { ...item, content: "[cleared]" } : item)),
  ],
])("recall finds the conversation of a client that %s", async (_, trimMessages) => {
  const { fetch, postForJson, reports } = await startFetchFixture({}, { budget: 8000 });
  await postForJson(buildChatBody(60));
  const body = buildChatBody(61);
  const messages = trimMessages(body.messages);
  await postForJson({ ...body, messages });
  expect(reports.at(-1).action).toBe("reused");
  expect(await fetch.recall(messages, { query: "entry 1-17 of the inventory" })).toContain("holds 48 items");
});

test.each([
  ["the default scope", undefined, 2],
  ["a named scope", "team", 1],
])("with %s, a full history can be recalled after its token rotates", async (_, scope, conversationCount) => {
  const { fetch, postForJson, reports } = await startFetchFixture({}, { budget: 8000, scope });
  await postForJson(buildChatBody(60), { headers: { authorization: "Bearer ya29.first" } });
  await postForJson(buildChatBody(61), { headers: { authorization: "Bearer ya29.second" } });
  expect(new Set(reports.map(({ conversation }) => conversation)).size).toBe(conversationCount);
  expect(await fetch.recall(buildChatBody(61), { query: "entry 1-17 of the inventory" })).toContain("holds 48 items");
});
