import { expect, test } from "vitest";
import { linkToolCalls } from "../../src/history/link-tool-calls.ts";

const buildCall = (id) => ({ role: "assistant", parts: [{ type: "call", id, name: "ping", arguments: "{}" }] });
const buildResult = (callId, text, fields) => ({ role: "tool", parts: [{ type: "result", callId, text, ...fields }] });
const userMessage = { role: "user", parts: [{ type: "text", text: "Wait." }] };

test.each([
  ["a reused id", [buildCall("a"), userMessage, buildCall("a"), buildResult("a", "1")], [undefined, "1"]],
  ["a result with only a name", [buildCall("a"), buildResult("ping", "1", { name: "ping" })], ["1"]],
  ["a late result", [buildCall("a"), userMessage, buildResult("a", "1")], ["1"]],
  ["a split response", [buildCall("a"), buildCall("b"), buildResult("b", "2"), buildResult("a", "1")], ["1", "2"]],
  ["a progress update", [buildCall("a"), buildResult("a", "0", { running: true }), buildResult("a", "1")], ["1"]],
  ["an orphan result", [buildResult("a", "1")], []],
])("%s", (_, messages, expectedTexts) => {
  const executions = linkToolCalls(messages.map((message, number) => ({ message, number })));
  expect(executions.map(({ result }) => result?.part.text)).toEqual(expectedTexts);
});
