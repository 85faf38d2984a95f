import { afterEach, expect, test, vi } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { SLICE_LENGTH } from "../../src/util/yield-to-event-loop.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildChatRequest,
  buildHistory,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
  generateText,
  getRequestText,
  repeatSteps,
} from "../support/chat.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

/** Makes every time slice end at its first opportunity. */
function expireTimeSlices() {
  let timeMs = 0;
  vi.spyOn(performance, "now").mockImplementation(() => (timeMs += 100));
}

const buildLongRequest = () => buildChatRequest(buildHistory(`u${repeatSteps(20)}`, 300));

test("prepare yields to the event loop, and pauses do not change its result", async () => {
  const expected = await createCompactor({ budget: 3000 }).prepare(buildLongRequest());
  expireTimeSlices();
  const onTurn = vi.fn();
  const timer = setInterval(onTurn);
  const result = await createCompactor({ budget: 3000 }).prepare(buildLongRequest());
  clearInterval(timer);
  expect(result.report.action).toBe("folded");
  expect(result.request).toEqual(expected.request);
  expect(onTurn.mock.calls.length).toBeGreaterThan(20);
});

const ROWS = Array.from({ length: 40_000 }, (_, id) => ({ id, state: id === 23_456 ? "error" : "shipped on time" }));
const LINES = ROWS.map(({ id, state }) => `${state}: order ${id}`).join("\n");

test.each([
  ["a log", LINES],
  ["JSON", JSON.stringify(ROWS)],
  ["a log in JSON", JSON.stringify({ stdout: LINES })],
])("prepare yields while it counts and clips one large result: %s", async (_, output) => {
  const messages = [
    buildUserMessage("List them."),
    buildCallMessage(buildToolCall("c1")),
    buildToolResult("c1", output),
  ];
  const countTokens = vi.fn((text) => Math.ceil(text.length / 4));
  expireTimeSlices();
  const onTurn = vi.fn();
  const timer = setInterval(onTurn);
  const result = await createCompactor({ budget: 8000, countTokens }).prepare(buildChatRequest(messages));
  clearInterval(timer);
  expect(result.request.messages.at(-1).content).toContain("23456");
  expect(Math.max(...countTokens.mock.calls.map(([text]) => text.length))).toBeLessThanOrEqual(SLICE_LENGTH);
  expect(onTurn.mock.calls.length).toBeGreaterThan(100);
});

test("compact yields to the event loop while it finds the scope of a credential", async () => {
  const compactor = createCompactor({ budget: 3000 });
  await compactor.prepare([buildUserMessage("Hello")], { scope: "key", isScopeImplicit: true });
  const request = buildLongRequest();
  const readLastContent = vi.fn(() => "The last result.");
  Object.defineProperty(request.messages.at(-1), "content", { get: readLastContent, enumerable: true });
  expireTimeSlices();
  const pending = compactor.compact(request);
  const synchronousReadCount = readLastContent.mock.calls.length;
  expect((await pending).report.action).toBe("folded");
  expect(synchronousReadCount).toBeLessThan(2);
});

test("a pause ends under the caller's fake timers", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  expireTimeSlices();
  expect((await createCompactor({ budget: 3000 }).prepare(buildLongRequest())).report.action).toBe("folded");
});

test("the next request detects a message that was mutated during a pause", async () => {
  const compactor = createCompactor({ budget: 3000 });
  const request = buildChatRequest([buildUserMessage("Paint the fence red."), buildAssistantMessage("Done.")]);
  expireTimeSlices();
  const pending = compactor.prepare(request);
  request.messages[0].content = generateText("fence", 1000);
  await pending;
  expect((await compactor.prepare(request)).report.tokensBefore).toBeGreaterThan(500);
});

test("a fold does not parse again what an earlier fold removed from a replaced history", async () => {
  const countTokens = vi.fn((text) => Math.ceil(text.length / 4));
  const compactor = createCompactor({ budget: 3000, countTokens, retrievalTokens: 0 });
  const sentence = "The kiln cools for nine hours before it is opened.";
  const history = buildHistory(`u${repeatSteps(20)}`, 300);
  const first = await compactor.compact(buildChatRequest(history.toSpliced(1, 0, buildAssistantMessage(sentence))));
  expect(countTokens).toHaveBeenCalledWith(sentence);
  countTokens.mockClear();
  const second = await compactor.compact(buildChatRequest([...first.request.messages, ...history]));
  expect(getRequestText(second.request)).toContain(sentence);
  expect(countTokens).not.toHaveBeenCalledWith(sentence);
});
