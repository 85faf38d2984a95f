import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createDocumentParser } from "../../src/logs/create-document-parser.ts";
import { readConversations } from "../../src/logs/index.ts";
import { readAsFile, writeInputFile } from "./input-files.ts";
import { chatGpt } from "./sample-logs.ts";

const LARGE_TEXT = 'é "[{\\'.repeat(2_000);
const messages = Array.from({ length: 400 }, () => ({ role: "user", content: LARGE_TEXT }));

test("incremental parsing equals JSON.parse for any values and chunk size", () => {
  const container = fc.oneof(fc.array(fc.jsonValue()), fc.dictionary(fc.string(), fc.jsonValue()));
  return fc.assert(
    fc.property(
      fc.array(container, { maxLength: 3 }),
      fc.integer({ min: 1, max: 50 }),
      fc.nat(2),
      (values, size, indent) => {
        const texts = values.map((value) => JSON.stringify(value, null, indent));
        const bytes = Buffer.from(texts.join("\n"));
        const parsed = [];
        const parser = createDocumentParser({
          parse: JSON.parse,
          onValue: (value) => parsed.push(value),
          consumeElement: () => false,
          consumeHeader: () => false,
        });
        for (let offset = 0; offset < bytes.length; offset += size)
          parser.addBytes(bytes.subarray(offset, offset + size));
        parser.end();
        expect(parsed).toEqual(texts.map((text) => JSON.parse(text)));
      },
    ),
    { seed: 3, numRuns: 300 },
  );
});

test.each([0, 2])("a large body with a byte-order mark and indentation %i is read whole", async (indent) => {
  const body = { model: "gpt-5", messages };
  expect((await readAsFile(`\ufeff${JSON.stringify(body, null, indent)}\n`)).request).toEqual(body);
});

test("a large export gives all of its conversations", async () => {
  const conversation = chatGpt.buildConversation("long", [chatGpt.buildMessage("user", LARGE_TEXT)]);
  expect(await readConversations(writeInputFile(JSON.stringify(messages.map(() => conversation))))).toHaveLength(400);
});

test("a large opencode export is parsed one message at a time, up to its reverted message", async () => {
  const info = { id: "session", summary: { diffs: [{ file: "a.ts" }] }, revert: { messageID: "m398" } };
  const records = messages.map((_, index) => ({
    info: { id: `m${index}`, role: index % 2 ? "assistant" : "user" },
    parts: [{ type: "text", text: `${index}${LARGE_TEXT}` }],
  }));
  const { request } = await readAsFile(JSON.stringify({ info, messages: records, other: [records[0]] }));
  expect(request.messages.map(({ content }) => content)).toEqual(
    records.slice(0, 398).map(({ parts }) => parts[0].text),
  );
});

test.each([
  [/it is truncated/, (text) => text.slice(0, -9)],
  [/Malformed JSON in the value that ends at byte \d+/, (text) => text.replace('"role":', '"role"')],
  [/Malformed JSON after the last value/, (text) => `${text} ok`],
  [/not a JSON object or array/, (text) => `Dear team${text}`],
])("a large malformed document is rejected: %s", async (message, corruptText) => {
  await expect(readAsFile(corruptText(JSON.stringify(messages)))).rejects.toThrow(message);
});

test("JSON Lines with a large first line still allow a truncated last line", async () => {
  const [first, second] = [
    { role: "user", content: LARGE_TEXT.repeat(400) },
    { role: "assistant", content: "Read." },
  ];
  const { request, warnings } = await readAsFile(`${JSON.stringify(first)}\n${JSON.stringify(second)}\n{"role`);
  expect([request.length, request[1], warnings]).toEqual([2, second, [expect.stringMatching(/line 3.*truncated/)]]);
});
