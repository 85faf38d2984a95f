import { HumanMessage } from "@langchain/core/messages";
import { describe, expect, test } from "vitest";
import { createCompactor, createMemoryStore, validate } from "../../src/index.ts";

const encodeImage = (label: string): string => Buffer.from(label.padEnd(30, ".")).toBase64();
const buildImageUrl = (data: string) => ({ type: "image_url", image_url: { url: `data:image/png;base64,${data}` } });

/** For each format, a user message with an image, and a response. */
const BUILDERS = {
  bedrock: [
    (text, data) => ({ role: "user", content: [{ image: { format: "png", source: { bytes: data } } }, { text }] }),
    (text) => ({ role: "assistant", content: [{ text }] }),
  ],
  gemini: [
    (text, data) => ({ role: "user", parts: [{ text }, { inlineData: { mimeType: "image/png", data } }] }),
    (text) => ({ role: "model", parts: [{ text }] }),
  ],
  "openai-chat": [
    (text, data) => ({ role: "user", content: [{ type: "text", text }, buildImageUrl(data)] }),
    (content) => ({ role: "assistant", content }),
  ],
  langchain: [
    (text, data) => new HumanMessage({ content: [{ type: "text", text }, buildImageUrl(data)] }),
    (content) => ({ role: "assistant", content }),
  ],
};

describe.each(Object.entries(BUILDERS))("a replaced %s history", (format, [buildQuestion, buildAnswer]) => {
  test.each([[[4]], [[5]], [[0, 9]]])("keeps only the images of the pinned turns %j", async (pinnedTurns) => {
    const options = { budget: 20_000, window: 200_000, store: createMemoryStore(), retrievalTokens: 0, onEvent() {} };
    let messages = [];
    for (let turn = 0; turn < 30; turn++) {
      const question = buildQuestion(`Describe photo ${turn}.`, encodeImage(`photo ${turn}`));
      if (pinnedTurns.includes(turn)) question.pinned = true;
      const { request, report } = await createCompactor(options).prepare([...messages, question], {
        format,
        model: "gemma-3",
      });
      const countImages = (index: number): number =>
        JSON.stringify(request.map(({ content, parts }) => content ?? parts)).split(encodeImage(`photo ${index}`))
          .length - 1;
      for (let index = 0; index <= turn; index++) {
        if (pinnedTurns.includes(index)) expect(countImages(index), `turn ${turn}`).toBe(1);
        else if (index > 0 && index < turn - 12) expect(countImages(index), `turn ${turn}`).toBe(0);
      }
      expect(validate(request, { format }).filter(({ severity }) => severity === "error")).toEqual([]);
      expect(report.tokensAfter).toBeLessThanOrEqual(options.budget);
      const answer = buildAnswer(`Photo ${turn} shows pears. `.repeat(450));
      messages = [...(format === "langchain" ? request : JSON.parse(JSON.stringify(request))), answer];
    }
  });
});
