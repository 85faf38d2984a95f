import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync, zstdCompressSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { readConversation, readConversations } from "../../src/logs/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { validate } from "../../src/providers/validate.ts";
import { InputError } from "../../src/util/errors.ts";
import { parseExactJson } from "../../src/util/exact-numbers.ts";
import { readAsFile, readMessageLines, scratchDirectory, serializeJsonLines, writeInputFile } from "./input-files.ts";
import { claude, EXPECTED_LINES, sampleLogs } from "./sample-logs.ts";

const { request: body } = await readAsFile(serializeJsonLines(sampleLogs.pi));
const inputs = { ...sampleLogs, "a body": [body], "a message list": body.messages };
const serializeIndented = (records) => records.map((record) => JSON.stringify(record, null, 2)).join("\n");

const serializers = {
  "a byte-order mark": (records) => `\ufeff${serializeJsonLines(records)}`,
  "UTF-16LE": (records) => Buffer.from(`\ufeff${serializeJsonLines(records)}`, "utf16le"),
  "UTF-16BE": (records) => Buffer.from(`\ufeff${serializeJsonLines(records)}`, "utf16le").swap16(),
  "CRLF and blank lines": (records) => `\r\n${serializeJsonLines(records).replaceAll("\n", "\r\n \r\n")}`,
  "CR alone": (records) => serializeJsonLines(records).replaceAll("\n", "\r"),
  "no line ends": (records) => serializeJsonLines(records).replaceAll("\n", ""),
  "indentation, CRLF and a byte-order mark": (records) =>
    `\ufeff${serializeIndented(records).replaceAll("\n", "\r\n")}`,
  zstd: (records) => zstdCompressSync(serializeJsonLines(records)),
  "UTF-16 in gzip": (records) => gzipSync(Buffer.from(`\ufeff${serializeJsonLines(records)}`, "utf16le")),
  gzip: (records) => gzipSync(serializeJsonLines(records)),
};

describe.each(Object.entries(inputs))("%s", (_, records) => {
  test.each(Object.entries(serializers))("reads the same with %s", async (_, serializeRecords) => {
    expect(await readAsFile(serializeRecords(records))).toEqual(await readAsFile(serializeJsonLines(records)));
    expect(await readMessageLines(serializeRecords(records))).toEqual(EXPECTED_LINES);
  });
});

test.each(Object.entries(serializers))(
  "reads a pipe that delivers single bytes with %s",
  async (_, serializeRecords) => {
    const chunks = Array.from(Buffer.from(serializeRecords(sampleLogs.pi)), (byte) => Buffer.of(byte));
    using _stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from(chunks));
    expect((await readConversation("-")).request).toEqual(body);
  },
);

test("reads a log that is serialized as one array", async () => {
  expect(await readMessageLines(JSON.stringify(sampleLogs.Codex, null, 2))).toEqual(EXPECTED_LINES);
});

test("finds the newest ChatGPT branch when the parser preserves the literal of `create_time`", async () => {
  const serializeNode = (text, time) =>
    `{"message":{"author":{"role":"user"},"create_time":${time},"content":{"content_type":"text","parts":["${text}"]}}}`;
  const text = `{"create_time":1,"mapping":{"a":${serializeNode("new", "2.0")},"b":${serializeNode("old", "1.5")}}}`;
  const { request } = await readAsFile(text, { parse: parseExactJson });
  expect(request.messages).toEqual([{ role: "user", content: "new" }]);
});

test("decodes multi-byte characters that span chunks", async () => {
  const messages = [{ role: "user", content: "é語😀".repeat(200_000) }];
  expect((await readAsFile(gzipSync(serializeJsonLines(messages)))).request).toEqual(messages);
});

test("uses the last of several requests, with a warning", async () => {
  const { request, warnings } = await readAsFile(serializeJsonLines([{ messages: [] }, body]));
  expect([request, warnings]).toEqual([body, [expect.stringContaining("2 requests, and only the last is used")]]);
});

test("a file of requests has one conversation for each request that no later one continues", async () => {
  const buildRequest = (system, ...texts) => ({
    messages: [
      { role: "system", content: system },
      ...texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content })),
    ],
  });
  const expectedRequests = [
    buildRequest("10:02", "red", "ok", "more", "done", "thanks"),
    buildRequest("10:03", "blue", "ok", "more"),
    buildRequest("10:04", "blue", "no", "why"),
  ];
  const earlierRequests = [
    buildRequest("10:00", "red"),
    buildRequest("10:00", "blue"),
    { status: 200 },
    buildRequest("10:01", "red", "ok", "more, with a reminder"),
  ];
  const path = writeInputFile(serializeJsonLines([...earlierRequests, ...expectedRequests]));
  expect((await readConversations(path)).map(({ request }) => request)).toEqual(expectedRequests);
  expect(await readConversation(path, { select: "2" })).toMatchObject({ request: expectedRequests[1], warnings: [] });
  await expect(readConversation(path, { select: "4" })).rejects.toThrow("No conversation");
});

test.each([
  ["a shared first message", [{ role: "user", content: "The handbook." }]],
  [
    "a shared example",
    [
      { role: "user", content: "Translate: cat" },
      { role: "assistant", content: "chat" },
    ],
  ],
])("requests with different questions after %s are separate conversations", async (_, opening) => {
  const buildRequest = (content) => ({ messages: [...opening, { role: "user", content }] });
  const requests = ["Translate: dog", "Translate: dog house", "Translate: owl"].map(buildRequest);
  const retry = buildRequest("Translate: owl\n<system-reminder>Be brief.</system-reminder>");
  const path = writeInputFile(serializeJsonLines([retry, ...requests]));
  expect((await readConversations(path)).map(({ request }) => request)).toEqual(requests);
});

test("a request whose question loses its template once it is answered is continued", async () => {
  const buildMessages = (...texts) =>
    texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));
  const applyTemplate = (question) => `Context: the handbook\nQuestion: ${question}\nAnswer briefly.`;
  const requests = [
    { messages: buildMessages("Hello", "Hi", applyTemplate("Which port?")) },
    { messages: buildMessages("Hello", "Hi", "Which port?", "80", applyTemplate("Which host?")) },
  ];
  const conversations = await readConversations(writeInputFile(serializeJsonLines(requests)));
  expect(conversations.map(({ request }) => request)).toEqual(requests.slice(1));
});

describe("malformed input", () => {
  const lines = sampleLogs["Claude Code"].map((record) => JSON.stringify(record));

  test.each([
    ["a log", sampleLogs["Claude Code"]],
    ["a message list", body.messages],
  ])("a truncated last line in %s is skipped with a warning", async (_, records) => {
    const text = serializeJsonLines(records).slice(0, -5);
    expect(await readMessageLines(text)).toEqual(EXPECTED_LINES.slice(0, -1));
    expect((await readAsFile(text)).warnings).toEqual([expect.stringMatching(`line ${records.length}, .*truncated`)]);
  });

  test("a last line may be truncated at any byte", async () => {
    const [first, second, third] = body.messages;
    const last = Buffer.from(JSON.stringify({ ...second, content: "é" }));
    for (let length = 1; length < last.length; length++) {
      const { request } = await readAsFile(
        Buffer.concat([Buffer.from(serializeJsonLines([first, third])), last.subarray(0, length)]),
      );
      expect(request).toEqual([first, third]);
    }
  });

  test("a complete record after a truncated record is recovered", async () => {
    const text = lines
      .with(2, "")
      .with(3, lines[2].slice(0, 70) + lines[3])
      .join("\n");
    expect(await readMessageLines(text)).toEqual(EXPECTED_LINES);
    expect((await readAsFile(text)).warnings).toEqual([expect.stringContaining("line 4")]);
  });

  test("an invalid message is skipped without affecting the others", async () => {
    const text = lines.with(2, JSON.stringify(claude.buildBlock("2", "1", "m1", 7))).join("\n");
    expect(await readMessageLines(text)).toEqual(EXPECTED_LINES);
  });
});

const USER_MESSAGE_JSON = '{"role":"user","content":"é"}';

test.each([
  ["an empty file", " \n", /is empty\. Expected a request body/],
  ["prose", "Dear team,\n", /line 1 starts with "Dear team,"\. Expected a request body/],
  ["other JSON", '{"name":"app"}', /no known format.*Expected a request body/],
  ["other JSON with a type", '{"name":"app","type":"module"}', /Expected a request body/],
  ["a list of numbers", "[1,2]", /Message 0.*Expected a request body/],
  [
    "a missing comma",
    '{\n  "messages": [\n    {"role": "user" "content": ""}\n  ]\n}',
    /line 3, column 21: comma expected/,
  ],
  ["a trailing comma", `{"messages":[\r\n${USER_MESSAGE_JSON},\r\n]}`, /line 3, column 1: remove the comma/],
  ["a truncated body", `{"messages":[${USER_MESSAGE_JSON}`, /line 1, column 43: it is truncated/],
  ["text after a body", `{"messages":[${USER_MESSAGE_JSON}]} ok`, /line 1, column 46/],
  [
    "a malformed line in a message list",
    `${USER_MESSAGE_JSON}\n${USER_MESSAGE_JSON}\n{"role"\n${USER_MESSAGE_JSON}`,
    /line 3/,
  ],
  ["UTF-16 with no byte-order mark", Buffer.from(`[${USER_MESSAGE_JSON}]`, "utf16le"), /not UTF-8/],
  ["Latin-1", Buffer.from(`[\n${USER_MESSAGE_JSON}]`, "latin1"), /not UTF-8/],
  ["corrupt gzip", gzipSync(USER_MESSAGE_JSON).subarray(0, 20), /corrupt gzip/],
  ["truncated zstd", zstdCompressSync(USER_MESSAGE_JSON).subarray(0, 20), /corrupt zstd/],
  ["an archive", "PK\x03\x04\0", /ZIP.*conversations.json/],
  ["a database", "SQLite format 3\0", /opencode export/],
  ["deep nesting", `${"[".repeat(100_000)}${"]".repeat(100_000)}`, /500 levels/],
  ["unclosed deep nesting", "[".repeat(100_000), /500 levels/],
])("rejects %s, naming the file and the cause", async (_, content, message) => {
  const path = writeInputFile(content);
  const error = await readConversation(path).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
  expect(error.message.startsWith(`${path}: `)).toBe(true);
});

test("rejects a directory and a missing file", async () => {
  await expect(readConversation(scratchDirectory)).rejects.toThrow(/cannot be read: it is a directory/);
  await expect(readConversation(join(scratchDirectory, "none"))).rejects.toThrow(/cannot be read: no such file/);
});

describe("a corrupted file gives a valid request or an InputError", () => {
  const anySession = fc.constantFrom(...Object.values(sampleLogs));
  const anyFormat = fc.constantFrom(...Object.keys(formats));

  async function expectValidOrInputError(content, to) {
    const outcome = await readAsFile(content, { to, model: "gpt-5" }).catch((error) => error);
    if (outcome instanceof Error) expect(outcome).toBeInstanceOf(InputError);
    else if (outcome.source.endsWith(" log"))
      expect(validate(outcome.request, { format: to }).filter(({ severity }) => severity === "error")).toEqual([]);
  }

  test("when bytes are deleted, repeated or replaced", async () => {
    const splice = fc.record({
      offset: fc.nat(1500),
      length: fc.nat(200),
      bytes: fc.uint8Array({ maxLength: 2 }),
      isRepeated: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(anySession, fc.array(splice, { maxLength: 3 }), anyFormat, (records, splices, to) => {
        let file = Buffer.from(serializeJsonLines(records));
        for (const { offset, length, bytes, isRepeated } of splices) {
          file = Buffer.concat([
            file.subarray(0, offset),
            bytes,
            file.subarray(isRepeated ? Math.max(0, offset - length) : offset + length),
          ]);
        }
        return expectValidOrInputError(file, to);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("when records are shuffled, and fields have arbitrary values", async () => {
    const shuffled = anySession.chain((records) => fc.shuffledSubarray(records, { minLength: 1 }));
    const replacements = fc.array(fc.tuple(fc.nat(70), fc.jsonValue({ maxDepth: 1 })), { maxLength: 6 });
    await fc.assert(
      fc.asyncProperty(shuffled, replacements, anyFormat, (records, pairs, to) => {
        const values = new Map(pairs);
        let visitedCount = 0;
        const replaceValue = (_, value) => (values.has(++visitedCount) ? values.get(visitedCount) : value);
        return expectValidOrInputError(records.map((record) => JSON.stringify(record, replaceValue)).join("\n"), to);
      }),
      { seed: 2, numRuns: 1000 },
    );
  });
});
