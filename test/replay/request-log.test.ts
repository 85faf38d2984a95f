import { expect, test, vi } from "vitest";
import { foldbackSubject, replay } from "../../src/replay/index.ts";
import { getVisibleText } from "../../src/replay/measured-message.ts";
import { getListVersion } from "../../src/ui/list-versions.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { generateIrregularSession } from "./generate-session.ts";

async function replayRequest(request, subject) {
  const onTranscript = vi.fn();
  await replay({ transcripts: [{ name: "t", request }], subjects: [subject], onTranscript });
  const [replayed] = onTranscript.mock.lastCall;
  return { recording: replayed.recording, ...replayed.runs[0] };
}

test.each([
  ["openai-chat", "gpt-5", true],
  ["openai-chat", "gpt-5", false],
  ["openai-chat", "gemma-3", true],
  ["openai-responses", "gpt-5", true],
  ["anthropic", "claude-sonnet-4-5", true],
  ["gemini", "gemini-2.5-pro", true],
])("each row names its transcript messages (%s, %s, replacesHistory: %s)", async (format, model, replacesHistory) => {
  const request = convertChatRequest(generateIrregularSession(70, { model }), format);
  const subject = { ...foldbackSubject({ name: "6k", options: { budget: 6_000, window: 100_000 } }), replacesHistory };
  const { recording, requestLog, samples } = await replayRequest(request, subject);
  const sources = new Set();
  for (const [requestIndex, { messageCount }] of recording.requests.entries()) {
    const rows = getListVersion(requestLog.rows, requestIndex);
    const fieldTokens = requestLog.requests[requestIndex].fields?.tokenCount ?? 0;
    expect(rows.reduce((sum, row) => sum + row.message.tokenCount, fieldTokens)).toBe(samples[requestIndex].tokenCount);
    const indexes = rows.flatMap((row) => row.indexes);
    expect(indexes).toEqual([...new Set(indexes)]);
    expect(indexes.at(-1)).toBe(messageCount - 1);
    for (const { source, indexes, message } of rows) {
      sources.add(source);
      const originals = indexes.map((index) => recording.messages[index]);
      const text = getVisibleText(message.message);
      if (source === "client") expect(originals).toEqual([message]);
      if (source === "edited") expect(originals).not.toEqual([message]);
      expect(text.includes("<foldback-record ")).toBe(source === "digest");
      for (const original of source === "digest" ? originals : [])
        expect(text).toContain(getVisibleText(original.message));
    }
  }
  expect([...sources]).toEqual(expect.arrayContaining(["client", "edited", "digest"]));
});

test("a message has the number that the digest gives it, also after a repaired call", async () => {
  const request = generateIrregularSession(70);
  const { requestLog } = await replayRequest(request, foldbackSubject({ name: "6k", options: { budget: 6_000 } }));
  const digest = getListVersion(requestLog.rows, 69).find(({ source }) => source === "digest");
  const quotes = [...getVisibleText(digest.message.message).matchAll(/^\[m(\d+)\] User[^:]*: (.{20})/gm)];
  expect(quotes.length).toBeGreaterThan(1);
  for (const [, number, text] of quotes) {
    expect(request.messages[requestLog.numbers.indexOf(Number(number))].content).toContain(text);
  }
});
