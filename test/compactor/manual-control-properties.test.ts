import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createCompactor, createMemoryStore, validate } from "../../src/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { buildChatRequest } from "../support/chat.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { buildMessages, scriptArbitrary } from "./arbitraries.ts";

const EDITED = "The warehouse moved to Ghent.";
const propertyOptions = { seed: Number(process.env.SEED ?? 2027), numRuns: Number(process.env.RUNS ?? 8) };

test.each([
  ["openai-chat", "mistral-large"],
  ["openai-responses", "gpt-5"],
  ["anthropic", "claude-opus-5-5"],
  ["gemini", "gemini-3-pro"],
  ["bedrock", "anthropic.claude-sonnet-4-5"],
  ["ai-sdk", "gpt-5"],
  ["langchain", "local"],
])("%s: a manual fold of the bare messages gives a valid request, and undo reverts it", (format, model) =>
  fc.assert(
    fc.asyncProperty(scriptArbitrary, fc.nat(), fc.boolean(), async (script, position, passesModel) => {
      const request = convertChatRequest(buildChatRequest(buildMessages(script), model), format);
      const messages = formats[format].getRequestFields(request).messages.filter(({ role }) => role !== "system");
      const store = createMemoryStore();
      const [first, second] = [0, 1].map(() => createCompactor({ window: 200_000, store, onEvent() {} }));
      const prepareRequest = () => second.prepare(request, { format, model });
      const original = await prepareRequest();

      const options = passesModel ? { format, model } : {};
      const { report } = await first.compact(messages, {
        ...options,
        through: position % messages.length,
        summary: EDITED,
      });
      const isFolded = report.action === "folded";
      const [folded, repeated] = [await prepareRequest(), await prepareRequest()];
      expect(JSON.stringify(folded.request).includes(EDITED)).toBe(isFolded);
      expect(validate(folded.request, { format, model }).filter(({ severity }) => severity === "error")).toEqual([]);
      expect(repeated.request).toEqual(folded.request);
      if (folded.report.range) expect(folded.report.range.length).toBe(report.range.length);

      expect(await first.undo(messages, options)).toBe(isFolded);
      expect((await prepareRequest()).request).toEqual(original.request);
    }),
    { ...propertyOptions, endOnFailure: true },
  ),
);
