import { describe, expect, test } from "vitest";
import { createCompactor, validate } from "../../src/index.ts";
import { formats, providers } from "../../src/providers/registry.ts";
import { buildAssistantMessage, buildUserMessage, generateText } from "../support/chat.ts";

const model = "claude-opus-5-5";
const getCodes = (request, format = "anthropic") => validate(request, { format, model }).map(({ code }) => code);
const buildStep = (id, content) => [
  buildAssistantMessage([{ type: "tool_use", id, name: "run", input: {} }]),
  buildUserMessage([{ type: "tool_result", tool_use_id: id, content }]),
];

describe("a fallback block", () => {
  const [fallback, text] = [{ type: "fallback" }, { type: "text", text: "Done." }];
  const buildThinking = (signature) => ({ type: "thinking", thinking: "", signature });
  const carryReasoning = (from, to) =>
    formats.anthropic.carryReasoning(buildAssistantMessage(from), buildAssistantMessage(to)).content;

  test("limits carried thinking to the blocks after it", () => {
    expect(carryReasoning([buildThinking("a"), fallback, buildThinking("b")], [text])).toEqual([
      buildThinking("b"),
      text,
    ]);
  });

  test("gets no carried thinking before it", () => {
    expect(carryReasoning([buildThinking("a")], [fallback, text])).toEqual([fallback, text]);
  });
});

test("a fallback credit token allows a prefill", () => {
  const messages = [buildUserMessage("Count."), buildAssistantMessage("One,")];
  expect(getCodes({ messages })).toEqual(["ends-with-assistant"]);
  expect(getCodes({ messages, fallback_credit_token: "token" })).toEqual([]);
});

test("an error result with an image is invalid", () => {
  const messages = [
    buildUserMessage("Click."),
    ...buildStep("a", [{ type: "image", source: { type: "base64", data: "AAAA" } }]),
  ];
  expect(getCodes({ messages })).toEqual([]);
  messages[2].content[0].is_error = true;
  expect(getCodes({ messages })).toEqual(["misplaced-media"]);
});

test.each(["anthropic", "bedrock"])("the %s writer puts the image of an error result after the results", (name) => {
  const writer = providers[name].messageWriter;
  const call = { id: "a", name: "click", input: {} };
  const media = [{ type: "media", kind: "image", mimeType: "image/png", base64: "AAAA" }];
  const messages = [
    writer.writeUser([{ type: "text", text: "Click." }]),
    ...writer.writeAssistant("", [call]),
    ...writer.writeResults([{ call, text: "No such button.", media, isError: true }]),
  ];
  expect(getCodes({ messages, toolConfig: {} }, name)).toEqual([]);
  expect(formats[name].parseMessage(messages[2]).parts).toMatchObject([{ isError: true }, { type: "media" }]);
});

test("a fold retains the newest effort", async () => {
  const messages = ["high", "low", "high", "max", undefined, undefined].flatMap((effort, index) => [
    buildUserMessage(`Task ${index}`),
    ...buildStep(`call${index}`, generateText(`output${index}`, 600)),
    buildAssistantMessage("Done."),
    ...(effort ? [{ role: "system", content: [], output_config: { effort } }] : []),
  ]);
  const body = { model, messages: [...messages, buildUserMessage("Continue.")] };
  const { request, report } = await createCompactor().compact(body, { max: true });
  expect(report.action).toBe("folded");
  expect(request.messages.findLast(({ role }) => role === "system").output_config).toEqual({ effort: "max" });
  expect(getCodes(request)).toEqual([]);
});

test("clipping a step adds no text to a result of tool references", async () => {
  const references = [{ type: "tool_reference", tool_name: "deploy" }];
  const steps = [buildStep("a", references), buildStep("b", generateText("log", 20_000))];
  const messages = [
    buildUserMessage("Deploy."),
    buildAssistantMessage(steps.flatMap(([call]) => call.content)),
    buildUserMessage(steps.flatMap(([, result]) => result.content)),
  ];
  const { request } = await createCompactor({ budget: 4000 }).prepare({ model, messages });
  const [search, log] = request.messages.at(-1).content;
  expect(log.content.length).toBeLessThan(20_000);
  expect(search.content).toEqual(references);
});
