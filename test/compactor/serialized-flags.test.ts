import { expect, test } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import { buildChatRequest, buildHistory, repeatSteps } from "../support/chat.ts";

const serialize = (value) => JSON.parse(JSON.stringify(value));

function buildFlaggedHistory() {
  const messages = buildHistory(`su${repeatSteps(2)}au${repeatSteps(20)}auau${repeatSteps(40)}`, 200);
  for (const index of [3, 7, 49]) messages[index] = { ...messages[index], pinned: true };
  messages[51] = { ...messages[51], droppable: true };
  return messages;
}

/** Replaces the history with each result, and returns the requests. `stride` is the number of responses per request. */
async function replaceHistory(getCompactor, { convertResult, stride }) {
  const messages = buildFlaggedHistory();
  const endIndexes = [...messages.keys()].filter((index) => messages[index].role === "assistant");
  const requests = [];
  let [history, startIndex] = [[], 0];
  for (const endIndex of endIndexes.filter((_, position) => position % stride === 0)) {
    const { request } = await getCompactor().prepare(
      buildChatRequest([...history, ...messages.slice(startIndex, endIndex)]),
    );
    requests.push(serialize(request));
    [history, startIndex] = [convertResult(request.messages), endIndex];
  }
  return requests;
}

test.each([
  { stride: 1, isStateless: false },
  { stride: 13, isStateless: false },
  { stride: 3, isStateless: true },
])("serializing a replaced history changes no request: %j", async ({ stride, isStateless }) => {
  function run(convertResult) {
    const options = { budget: 4000, store: createMemoryStore() };
    const shared = createCompactor(options);
    return replaceHistory(() => (isStateless ? createCompactor(options) : shared), { convertResult, stride });
  }
  const requests = await run(serialize);
  expect(requests).toEqual(await run((messages) => messages));
  const contents = requests.at(-1).messages.map(({ content }) => content);
  for (const index of [3, 7, 49]) expect(contents).toContain(buildFlaggedHistory()[index].content);
  expect(JSON.stringify(requests)).not.toMatch(/"pinned"|"droppable"/);
});

test.each([
  ["`pinned: false`", { pinned: false }, "first"],
  ["another scope", {}, "second"],
])("a flag is not restored for %s", async (_, flags, scope) => {
  const compactor = createCompactor({ budget: 4000 });
  const messages = buildHistory(`su${repeatSteps(30)}`, 200);
  const withFlags = (fields) => messages.with(3, { ...messages[3], ...fields });
  await compactor.prepare(buildChatRequest(withFlags({ pinned: true }).slice(0, 6)), { scope: "first" });
  const { request } = await compactor.prepare(buildChatRequest(withFlags(flags)), { scope });
  expect(request.messages.map(({ content }) => content)).not.toContain(messages[3].content);
});

const PINNED_TEXT = Array.from({ length: 40 }, (_, index) => `Clause ${index} binds supplier ${index}.`).join(" ");

test.each([
  { pinnedTurn: 0, mode: "flag" },
  { pinnedTurn: 5, mode: "flag" },
  { pinnedTurn: 5, mode: "serialized flag" },
  { pinnedTurn: 5, mode: "predicate" },
])("a pinned message that is merged with the digest stays verbatim: %j", async ({ pinnedTurn, mode }) => {
  const isPinned = mode === "predicate" ? ({ parts }) => parts[0].text === PINNED_TEXT : undefined;
  const options = { budget: 4000, store: createMemoryStore(), retrievalTokens: 0, isPinned, onEvent() {} };
  const buildMessage = (role, text) => ({ role, content: [{ text }] });
  let [messages, foldCount] = [[], 0];
  for (let turn = 0; turn < 80; turn++) {
    const question =
      turn === pinnedTurn
        ? { ...buildMessage("user", PINNED_TEXT), ...(!isPinned && { pinned: true }) }
        : buildMessage("user", `Question ${turn}. ${`Describe orchard ${turn}. `.repeat(20)}`);
    const { request, report } = await createCompactor(options).prepare([...messages, question], { format: "bedrock" });
    if (report.action === "folded") foldCount++;
    if (turn >= pinnedTurn) expect(JSON.stringify(request), `turn ${turn}`).toContain(PINNED_TEXT);
    const answer = buildMessage("assistant", `Orchard ${turn} grows pears. `.repeat(20));
    messages = [...(mode === "serialized flag" ? serialize(request) : request), answer];
  }
  expect(foldCount).toBeGreaterThan(3);
});

test.each([undefined, false])(
  "a digest repeats a merged pinned message once, and not a merged question with pinned: %s",
  async (pinned) => {
    const compactor = createCompactor({ budget: 4000, retrievalTokens: 0, onEvent() {} });
    const buildMessage = (role, text) => ({ role, content: [{ text }] });
    let messages = [];
    let sentText = "";
    for (let turn = 0; turn < 30; turn++) {
      const question = { ...buildMessage("user", turn ? `Question ${turn}.` : PINNED_TEXT), pinned: !turn || pinned };
      const { request } = await compactor.prepare([...messages, question], { format: "bedrock" });
      sentText = JSON.stringify(request);
      // At this size the tail starts with a question, which is merged with the digest.
      messages = [...request, buildMessage("assistant", `Orchard ${turn} grows pears. `.repeat(200))];
    }
    expect(sentText.match(/pinned m\d+/g)).toEqual(["pinned m0"]);
    expect(sentText.split(PINNED_TEXT)).toHaveLength(2);
  },
);

test("a pinned question at the start of the tail stays verbatim, whichever turn it is", async () => {
  const buildMessage = (role, text) => ({ role, content: [{ text }] });
  for (let pinnedTurn = 1; pinnedTurn < 8; pinnedTurn++) {
    const compactor = createCompactor({ budget: 4000, retrievalTokens: 0, onEvent() {} });
    let messages = [];
    for (let turn = 0; turn < 30; turn++) {
      const text = turn === pinnedTurn ? PINNED_TEXT : `Question ${turn}. ${`Describe orchard ${turn}. `.repeat(20)}`;
      const question = { ...buildMessage("user", text), ...(turn === pinnedTurn && { pinned: true }) };
      const { request } = await compactor.prepare([...messages, question], { format: "bedrock" });
      if (turn >= pinnedTurn) expect(JSON.stringify(request), `turn ${turn} of ${pinnedTurn}`).toContain(PINNED_TEXT);
      messages = [...request, buildMessage("assistant", `Orchard ${turn} grows pears. `.repeat(200))];
    }
  }
});
