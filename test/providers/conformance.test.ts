import * as fc from "fast-check";
import { afterEach, describe, expect, test } from "vitest";
import { getMediaParts, getMessageText, getParts } from "../../src/messages/message.ts";
import { detectFormat } from "../../src/providers/detect-format.ts";
import { formats } from "../../src/providers/registry.ts";
import { samples } from "./samples.ts";

const toJson = JSON.stringify;

test("every format has a sample", () => {
  expect([...new Set(samples.map(({ name }) => name))]).toEqual(Object.keys(formats));
});

describe.each(samples)("$name: $shape", ({ name, request }) => {
  const format = formats[name];
  const fields = format.getRequestFields(request);
  const { messages } = fields;
  const parseMessage = (native) => format.parseMessage(native);
  const collectParts = (natives, type) => natives.flatMap((native) => getParts(parseMessage(native), type));
  const findIndexWithPart = (type) => messages.findIndex((native) => collectParts([native], type).length > 0);
  const editMessages = (edit, natives = messages) =>
    natives.flatMap((native) => format.applyEdits(native, [edit]) ?? []);
  const getProblemCodes = (natives) =>
    format.validateRequest(format.withMessages(request, natives), undefined).map(({ code }) => code);
  const originalJson = toJson(request);

  afterEach(() => expect(toJson(request)).toBe(originalJson));

  test("applyEdits equals one call for each edit, and keeps its input, cache markers and unknown fields", async () => {
    const edit = fc.record({
      kind: fc.constantFrom("replaceResult", "replaceResult", "dropResult", "dropMedia", "dropReasoning"),
      result: fc.nat(5),
      text: fc.constantFrom("first", "second", ""),
      note: fc.constant("removed"),
    });
    const repeatBlocks = (native) => {
      const field = ["content", "parts"].find(
        (key) => Array.isArray(native[key]) && native.role && !native.tool_call_id,
      );
      return field ? { ...native, [field]: [...native[field], ...native[field], ...native[field]] } : native;
    };
    const natives = [...messages, ...messages.map(repeatBlocks)];
    const countPreservedFields = (native) => toJson(native).match(/ephemeral|cachePoint|"kept"|hologram/g)?.length;
    await fc.assert(
      fc.property(fc.array(edit, { maxLength: 8 }), (edits) => {
        for (const native of natives) {
          const nativeJson = toJson(native);
          const edited = format.applyEdits(native, edits);
          expect(toJson(native)).toBe(nativeJson);
          expect(edited).toEqual(
            edits.reduce((current, edit) => current && format.applyEdits(current, [edit]), native),
          );
          if (edited && edits.every(({ kind }) => kind !== "dropResult"))
            expect(countPreservedFields(edited)).toBe(countPreservedFields(native));
        }
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test("is detected as a body and as a message array", () => {
    expect(detectFormat(request)).toBe(format);
    if (name !== "anthropic" && name !== "openai-chat") return expect(detectFormat(messages)).toBe(format);
    expect(detectFormat({ messages })).toBe(format);
  });

  test("exposes the system prompt, tools and request fields", () => {
    const systemMessages = messages.map(parseMessage).filter(({ role }) => role === "system");
    expect(format.parseSystem(fields.system) + systemMessages.map(getMessageText).join("")).toBe("Be brief.");
    expect(format.parseTools(fields.tools)).toEqual({ names: ["read"], text: expect.stringContaining('"path"') });
    expect(fields).toMatchObject({ replyTokens: 500, isServerHeld: false });
    expect(format.getRequestFields(messages).messages).toBe(messages);
  });

  test("withMessages preserves the request's shape", () => {
    const shorter = messages.slice(0, -2);
    const changed = format.withMessages(request, shorter);
    expect(Object.keys(changed)).toEqual(Object.keys(request));
    expect(format.getRequestFields(changed)).toEqual({ ...fields, messages: shorter });
    expect(format.withMessages(messages, shorter)).toEqual(shorter);
  });

  test("parses to the same conversation as the other samples", () => {
    const dialogue = messages.map(parseMessage).filter(({ role }) => role !== "system");
    const lines = dialogue.flatMap(({ role, parts }) =>
      parts.map((part) =>
        [role, part.type, part.id ?? part.callId, part.text ?? part.arguments ?? part.kind].filter(Boolean).join(" "),
      ),
    );
    expect(lines).toEqual([
      "user text Compare",
      "user media image",
      "assistant reasoning Both first",
      "assistant text Reading",
      'assistant call a {"path":"a"}',
      'assistant call b {"path":"b"}',
      "tool result a alpha",
      "tool result b beta",
      "assistant text They differ",
      "user text Thanks",
      "user opaque",
    ]);
    expect(dialogue.flatMap(getMediaParts).map(({ data }) => data.length > 60)).toEqual(
      name === "openai-chat" ? [true] : [true, true],
    );
    expect(toJson(dialogue)).not.toMatch(/ephemeral|cachePoint/);
  });

  test("parses identically after a JSON round trip", () => {
    const serializeParsed = (natives) =>
      toJson(natives.map(parseMessage), (key, value) =>
        key === "data" && typeof value !== "string" ? [...(value.data ?? value)] : value,
      );
    expect(serializeParsed(JSON.parse(toJson(messages)))).toBe(serializeParsed(messages));
  });

  test("is valid, and reports a missing result or call", () => {
    expect(getProblemCodes(messages)).toEqual([]);
    expect(getProblemCodes(editMessages({ kind: "dropResult", result: 0 }))).toContain("unanswered-call");
    const codesWithoutCalls = getProblemCodes(messages.filter((native) => collectParts([native], "call").length === 0));
    expect(codesWithoutCalls.includes("orphan-result")).toBe(name !== "ollama");
    expect(getProblemCodes([])).toEqual(["no-messages"]);
  });

  test("replaces a result's text and keeps the rest of it", () => {
    const edited = editMessages({ kind: "replaceResult", result: 0, text: "short" });
    const [first] = collectParts(edited, "result");
    expect(first).toEqual({ ...collectParts(messages, "result")[0], text: "short" });
    expect(toJson(edited)).toContain('"kept"');
    expect(toJson(edited).match(/ephemeral|cachePoint/g)).toEqual(toJson(messages).match(/ephemeral|cachePoint/g));
    expect(getProblemCodes(edited)).toEqual([]);
  });

  test("indexes results within their message", () => {
    const resultMessage = messages.findLast((native) => collectParts([native], "result").length > 0);
    const result = collectParts([resultMessage], "result").length - 1;
    const replaced = format.applyEdits(resultMessage, [{ kind: "replaceResult", result, text: "short" }]);
    expect(collectParts([replaced], "result").map(({ text }) => text)).toEqual(["alpha", "short"].slice(1 - result));
    expect(collectParts(editMessages({ kind: "dropResult", result }, [resultMessage]), "result")).toHaveLength(result);
    expect(format.applyEdits(resultMessage, [{ kind: "dropResult", result: result + 1 }])).toBe(resultMessage);
  });

  test("replaces all media with a note, and changes nothing else", () => {
    const edited = editMessages({ kind: "dropMedia", note: "[gone]" });
    expect(edited.map(parseMessage).flatMap(getMediaParts)).toEqual([]);
    expect(
      collectParts(edited, "text")
        .map(({ text }) => text)
        .join(),
    ).toContain("[gone]");
    expect(collectParts(edited, "result")[0].text).toBe(name === "openai-chat" ? "alpha" : "alpha\n[gone]");
    expect(edited.at(-1)).toBe(messages.at(-1));
    expect(getProblemCodes(edited)).toEqual([]);
  });

  test("drops reasoning with its signatures and linked ids, and stays valid", () => {
    const edited = editMessages({ kind: "dropReasoning" });
    expect(collectParts(edited, "reasoning")).toEqual([]);
    expect(toJson(edited)).not.toContain("SIGNED");
    for (const type of ["text", "call", "result", "opaque"])
      expect(collectParts(edited, type)).toEqual(collectParts(messages, type));
    expect(getProblemCodes(edited)).toEqual([]);
    expect(getProblemCodes(edited.slice(0, -2))).toEqual([]);
    for (const native of edited) expect(format.applyEdits(native, [{ kind: "dropReasoning" }])).toBe(native);
  });

  test("carries reasoning where it is portable", () => {
    const { reasoning } = format.getConstraints(request, fields.model ?? "claude-sonnet-4-5");
    expect(reasoning).toBe(["gemini", "openai-responses", "ollama"].includes(name) ? "fixed" : "portable");
    if (reasoning === "fixed") return;
    const from = messages[findIndexWithPart("reasoning")];
    const carried = format.carryReasoning(from, messages.at(-2));
    expect(parseMessage(carried).parts).toEqual([
      ...collectParts([from], "reasoning"),
      ...parseMessage(messages.at(-2)).parts,
    ]);
    expect(toJson(carried)).toContain("SIGNED");
    expect(format.carryReasoning(from, carried)).toBe(carried);
  });

  test("builds a user message, and merges it with an existing one", () => {
    const digest = format.buildUserMessage("Digest", messages.at(-2));
    expect(parseMessage(digest)).toEqual({ role: "user", parts: [{ type: "text", text: "Digest" }] });
    const merged = format.mergeMessages(digest, messages.at(-1));
    expect(parseMessage(merged).parts).toEqual([...parseMessage(digest).parts, ...parseMessage(messages.at(-1)).parts]);
    expect(getProblemCodes([merged])).toEqual([]);
  });

  test("merges results with user text only if the format allows both in one message", () => {
    const merged = format.mergeMessages(messages.at(-3), messages.at(-1));
    expect(merged !== undefined).toBe(name === "anthropic" || name === "bedrock");
    if (merged) expect(getProblemCodes([...messages.slice(0, -3), merged])).toEqual([]);
  });

  test("appends error results for all calls of a response, or for the remaining calls", () => {
    const calls = collectParts(messages, "call");
    const step = messages.slice(0, findIndexWithPart("result"));
    const answered = [
      ...step.slice(0, -1),
      ...format.appendErrorResults(step.at(-1), calls.slice(0, 1), "Interrupted"),
    ];
    expect(getProblemCodes(answered)).toEqual(["unanswered-call"]);
    const completed = [
      ...answered.slice(0, -1),
      ...format.appendErrorResults(answered.at(-1), calls.slice(1), "Interrupted"),
    ];
    expect(collectParts(completed, "result").map(({ callId, text }) => [callId, text])).toEqual([
      ["a", "Interrupted"],
      ["b", "Interrupted"],
    ]);
    expect(getProblemCodes(completed)).toEqual([]);
  });

  test("parses a tool that it defines", () => {
    const tool = format.defineTool({ name: "recall", description: "Finds it.", parameters: { type: "object" } });
    const { names, text } = format.parseTools([tool]);
    expect(names).toEqual(["recall"]);
    expect(text).toContain("Finds it.");
  });
});

test("applyEdits reads each result of a message a constant number of times", () => {
  let readCount = 0;
  const content = Array.from({ length: 1000 }, (_, index) => ({
    type: "tool_result",
    content: "long",
    get tool_use_id() {
      readCount++;
      return `call${index}`;
    },
  }));
  const edits = [
    ...Array.from({ length: 500 }, (_, index) => ({ kind: "dropResult", result: 998 - 2 * index })),
    ...Array.from({ length: 500 }, (_, result) => ({ kind: "replaceResult", result, text: `short ${result}` })),
  ];
  const edited = formats.anthropic.applyEdits({ role: "user", content }, edits);
  expect(readCount).toBeLessThan(10 * content.length);
  expect(edited.content).toHaveLength(500);
  expect(edited.content[499]).toEqual({ type: "tool_result", content: "short 499", tool_use_id: "call999" });
});
