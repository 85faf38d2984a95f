import { expect, test, vi } from "vitest";
import { createCompactor, createMemoryStore, exportScope, recallOriginal } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildChatRequest,
  buildUserMessage,
  filterFolds,
  getRequestText,
} from "../support/chat.ts";
import { createRecordingCompactor, generateAgentRun, listRequests } from "../support/simulate-client.ts";

const PNG_HEADER = Buffer.from("89504e470d0a1a0a0000000d494844520000010000000100", "hex");
const IMAGE_URL = `data:image/png;base64,${Buffer.concat([PNG_HEADER, Buffer.alloc(300_000, "pixels")]).toBase64()}`;
const buildTask = (text) =>
  buildUserMessage([
    { type: "text", text },
    { type: "image_url", image_url: { url: IMAGE_URL } },
  ]);
const TASK = buildTask("Match this screenshot. The password is ann-secret.");
const messages = generateAgentRun("ann", 80).with(0, TASK);
const requests = listRequests(messages);
const SCOPE = { scope: "ann" };

async function foldRequests(store) {
  const { prepareMessages } = createRecordingCompactor({ store });
  const results = [];
  for (const request of requests.slice(0, -1)) results.push(await prepareMessages(request, SCOPE));
  return results;
}

test("a large retained message is written once, however many checkpoints retain it", async () => {
  const store = createMemoryStore();
  const put = vi.spyOn(store, "put");
  expect(filterFolds(await foldRequests(store)).length).toBeGreaterThan(4);
  const records = put.mock.calls.flatMap(([, records]) => records);
  expect(records.filter(({ value }) => JSON.stringify(value).includes(IMAGE_URL))).toHaveLength(1);
});

test("another process restores it for a client that has dropped it", async () => {
  const store = createMemoryStore();
  await foldRequests(store);
  const result = await createRecordingCompactor({ store }).prepareMessages(messages.slice(-100), SCOPE);
  expect(result.request.messages[0]).toEqual(TASK);
});

test("an export has it, unless the client has redacted it", async () => {
  const store = createMemoryStore();
  await foldRequests(store);
  const exportMessages = async () =>
    (await Array.fromAsync(exportScope(store, "ann"))).flatMap(({ messages }) => messages);
  expect(await exportMessages()).toContainEqual({ number: 0, message: TASK });
  const redacted = messages.with(0, buildTask("Match this screenshot. The password is [REDACTED]."));
  await createRecordingCompactor({ store }).prepareMessages(redacted, SCOPE);
  expect(JSON.stringify(await exportMessages())).not.toContain("ann-secret");
});

test("folded images are stored in records of about a megabyte, and recalled whole", async () => {
  const store = createMemoryStore();
  const put = vi.spyOn(store, "put");
  const turns = Array.from({ length: 30 }, (_, turn) => [
    buildTask(`Step ${turn}`),
    buildAssistantMessage("Seen."),
  ]).flat();
  const { request } = await createCompactor({ store }).compact(buildChatRequest(turns), { max: true });
  const sizes = put.mock.calls.flatMap(([, records]) => records.map(({ value }) => JSON.stringify(value).length));
  expect(Math.max(...sizes)).toBeLessThan(2 ** 20);
  const [, segmentId] = /<foldback-record id="(\w+)"/.exec(getRequestText(request));
  expect(await recallOriginal(store, `${segmentId}:m40`)).toEqual(turns[40]);
});

test("a replaced history's markers withhold its large first request and a pinned message", async () => {
  const { compactor, store, prepareMessages } = createRecordingCompactor({ summarize: () => "Goal: review." });
  const pinned = { ...buildUserMessage("The door code is ann-secret."), pinned: true };
  const history = [{ role: "system", content: "Be brief." }, ...messages.toSpliced(21, 0, pinned)];
  const { request } = await compactor.compact(buildChatRequest(history), SCOPE);
  await prepareMessages(JSON.parse(JSON.stringify(request.messages).replaceAll("ann-secret", "[REDACTED]")), SCOPE);
  const exported = await Array.fromAsync(exportScope(store, "ann"));
  expect(exported.flatMap(({ redactedNumbers }) => redactedNumbers)).toEqual([1, 22]);
  expect(JSON.stringify(exported)).not.toContain("ann-secret");
});

test("the first request counts the tokens of an oversized result once for all of its plans", async () => {
  const countScans = async (options) => {
    const run = generateAgentRun("ann", 1);
    const lines = Array.from({ length: 20_000 }, (_, index) => `row ${index} of the log`);
    const history = run.with(2, { ...run[2], content: lines.join("\n") }).slice(0, 3);
    let scanCount = 0;
    const countTokens = (text) => {
      scanCount += Number(text.includes("row 10000 "));
      return Math.ceil(text.length / 4);
    };
    const { report } = await createCompactor({ budget: 4000, countTokens, ...options }).prepare(
      buildChatRequest(history),
    );
    expect(report.action).toBe("edited");
    return scanCount;
  };
  // Only the default store makes the first request a replay.
  expect(await countScans({})).toBe(await countScans({ store: createMemoryStore() }));
});
