import { expect, test } from "vitest";
import { formats } from "../../src/providers/registry.ts";
import { getSampleRequest } from "./samples.ts";

const getConstraints = (name, model, request = []) => formats[name].getConstraints(request, model);
const CLAUDE_FORMATS = ["anthropic", "bedrock", "openai-chat", "ai-sdk", "langchain"];

test.each([
  ["claude-3-7-sonnet-20250219", "portable"],
  ["claude-sonnet-4-20250514", "portable"],
  ["us.anthropic.claude-haiku-4-5-20251001-v1:0", "portable"],
  ["anthropic/claude-opus-4.8", "portable"],
  ["claude-opus-5", "portable"],
  ["claude-fable-5-20260601", "portable"],
  ["claude-fable-5-1", "bound"],
  ["claude-mythos-5-2", "bound"],
  ["anthropic/claude-sonnet-5.5", "bound"],
  ["claude-opus-5-6@20261201", "bound"],
  ["claude-opus-6", "bound"],
  ["claude-next", "bound"],
])("the thinking of %s is %s in every format that carries it", (model, reasoning) => {
  for (const name of CLAUDE_FORMATS) expect(getConstraints(name, model).reasoning).toBe(reasoning);
});

test.each(CLAUDE_FORMATS)("in %s, signed thinking under an unknown name is assumed to be bound", (name) => {
  expect(getConstraints(name, "my-deployment", getSampleRequest(name)).reasoning).toBe("bound");
  expect(getConstraints(name, "deepseek-reasoner", getSampleRequest(name)).reasoning).not.toBe("bound");
});

test.each([
  ["gpt-5", false],
  ["openai/o3-mini", false],
  ["claude-opus-5", false],
  ["gpt-oss-120b", true],
  ["gemini-3-pro", true],
  ["devstral-small", true],
  ["Qwen3-Claude-Opus-Distill", true],
  [undefined, true],
])("roles must alternate for %s: %s", (model, expected) => {
  for (const name of ["openai-chat", "openai-responses", "ai-sdk", "langchain"]) {
    expect(getConstraints(name, model).requiresAlternatingRoles).toBe(expected);
  }
  for (const name of ["gemini", "bedrock"]) expect(getConstraints(name, model).requiresAlternatingRoles).toBe(true);
});

test.each(Object.keys(formats).filter((name) => name !== "gemini"))(
  "in %s, Mistral gets a response after results",
  (name) => {
    const { responseAfterResults } = getConstraints(name, "mistral-large", getSampleRequest(name));
    expect(formats[name].parseMessage(responseAfterResults)).toEqual({
      role: "assistant",
      parts: [{ type: "text", text: "Noted." }],
    });
    expect(getConstraints(name, "deepseek-chat").responseAfterResults).toBeUndefined();
  },
);

test("Claude's limits depend on its window and its host", () => {
  expect(getConstraints("anthropic", "claude-haiku-4-5")).toMatchObject({ maxBytes: 32e6, maxImages: 100 });
  expect(getConstraints("anthropic", "claude-opus-5")).toMatchObject({
    maxImages: 600,
    manyImages: { count: 20, maxSide: 2000 },
  });
  expect(getConstraints("anthropic", undefined, { anthropic_version: "vertex-2023-10-16" }).maxBytes).toBe(30e6);
  expect(getConstraints("bedrock", "claude-opus-5").maxBytes).toBe(20e6);
  expect(getConstraints("openai-chat", "bedrock/claude-opus-5").maxBytes).toBe(20e6);
});
