import { describe, expect, test } from "vitest";
import { expectCleanRun, runToolLoop } from "./tool-loop.ts";

const SDKS = [
  { agent: "openai-chat", model: "gpt-5" },
  { agent: "openai-responses", model: "gpt-5" },
  { agent: "anthropic", model: "claude-opus-5-5" },
  { agent: "gemini", model: "gemini-3.6-pro" },
  { agent: "bedrock", model: "us.anthropic.claude-opus-5-5-v1:0" },
  { agent: "bedrock-signed", model: "us.anthropic.claude-opus-5-5-v1:0", summary: "none" },
];

describe.each([{ stream: false }, { stream: true }])("stream: $stream", ({ stream }) => {
  test.each(SDKS)("300 steps through $agent", async ({ summary, ...run }) => {
    expectCleanRun(await runToolLoop({ ...run, stream }), { summary });
  });

  test.each(SDKS)(
    "$agent receives no error when the real window is far smaller than the configured one",
    async (run) => {
      const { rejections } = await runToolLoop({
        ...run,
        stream,
        steps: 80,
        window: 12_000,
        options: { window: 400_000 },
      });
      expect(new Set(rejections.map(({ kind }) => kind))).toEqual(new Set(["tokens"]));
      expect(rejections.length).toBeLessThanOrEqual(3);
    },
  );
});

test.each([
  { agent: "openai-chat", model: "mistral-large", summary: "transcript" },
  { agent: "openai-chat", model: "gemma-3-27b", summary: "transcript" },
  { agent: "openai-chat", model: "qwen3-32b" },
  { agent: "openai-chat", model: "deepseek-v4" },
  { agent: "openai-chat", model: "anthropic/claude-opus-5.5", summary: "transcript" },
  { agent: "anthropic", model: "claude-sonnet-4-5" },
])("$model's constraints are satisfied through $agent", async ({ summary, ...run }) => {
  expectCleanRun(await runToolLoop({ ...run, steps: 120 }), { summary });
});
