import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { createCompactor, validate } from "../../src/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { findValidationError, protocols } from "../support/provider/enforce-rules.ts";
import { loadRecordedTranscripts } from "../support/reference.ts";

const budget = 32_000;
const MODELS = { anthropic: "claude-opus-5-5", bedrock: "us.anthropic.claude-opus-5-5", gemini: "gemini-3-pro" };
const transcripts = loadRecordedTranscripts("coding");

const tokenCountByText = new Map();

/** Counts with the o200k tokenizer, independently of the estimator. */
function countExactTokens(format, { system, messages }) {
  const texts = messages.flatMap((native) =>
    format.parseMessage(native).parts.map((part) => part.text ?? part.arguments ?? ""),
  );
  let total = 4 * messages.length;
  for (const text of [format.parseSystem(system), ...texts]) {
    if (!tokenCountByText.has(text)) tokenCountByText.set(text, countTokens(text, { disallowedSpecial: new Set() }));
    total += tokenCountByText.get(text);
  }
  return total;
}

describe.each(Object.keys(formats))("the recorded coding runs in %s", (name) => {
  const format = formats[name];
  const isResponse = (native) => format.parseMessage(native).role === "assistant";

  test.each(["full", "replace"])("stay valid and in budget (%s history)", async (historyMode) => {
    let foldCount = 0;
    for (const { id, messages: recorded } of transcripts) {
      const fullRequest = convertChatRequest({ model: MODELS[name] ?? "gpt-5", messages: recorded }, name);
      const { messages } = format.getRequestFields(fullRequest);
      const compactor = createCompactor({ budget });
      let [kept, consumedCount] = [[], 0];
      for (let endIndex = 1; endIndex < messages.length; endIndex++) {
        if (!isResponse(messages[endIndex]) || isResponse(messages[endIndex - 1])) continue;
        const { request, report } = await compactor.prepare(
          format.withMessages(fullRequest, [...kept, ...messages.slice(consumedCount, endIndex)]),
          { format: name },
        );
        const sent = format.getRequestFields(request);
        const label = `${id} before message ${endIndex}`;
        expect(countExactTokens(format, sent), label).toBeLessThanOrEqual(budget);
        expect(validate(request, { format: name }), label).toEqual([]);
        // The strict mock provider is slow, so it checks only folded and edited requests.
        const isRewritten = report.action === "folded" || report.action === "edited";
        if (isRewritten && protocols[name]) expect(findValidationError(name, request), label).toBeUndefined();
        if (report.action === "folded") foldCount++;
        if (historyMode === "replace") [kept, consumedCount] = [sent.messages, endIndex];
      }
    }
    expect(foldCount).toBeGreaterThan(transcripts.length);
  });
});
