import * as fc from "fast-check";
import { expect, test } from "vitest";
import { classifyFailure, createCompactor, FoldbackError, InputError, validate } from "../../src/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { getSampleRequest, samples } from "./samples.ts";

const isContainer = (value) => typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
const listPaths = (value) =>
  isContainer(value)
    ? Object.keys(value).flatMap((key) => [[key], ...listPaths(value[key]).map((path) => [key, ...path])])
    : [];
const getNestedValue = (value, path) => path.reduce((inner, key) => inner[key], value);

function replaceNestedValue(value, [key, ...rest], replacement) {
  if (key === undefined) return replacement;
  if (!isContainer(value)) return value;
  const copy = Object.assign(Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value)), value);
  copy[key] = replaceNestedValue(value[key], rest, replacement);
  return copy;
}

/** Replaces up to three values of `request` with arbitrary values, or with values from any sample. */
function createMutationArbitrary(request) {
  const sampleValues = samples.flatMap((sample) =>
    listPaths(sample.request).map((path) => getNestedValue(sample.request, path)),
  );
  const replacementValue = fc.oneof(
    fc.constantFrom(undefined, null, 0, true, "", [], {}, [null], [[]], { toString: 1 }),
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(...sampleValues),
  );
  return fc
    .array(fc.tuple(fc.constantFrom(...listPaths(request)), replacementValue), { minLength: 1, maxLength: 3 })
    .map((changes) => changes.reduce((body, [path, value]) => replaceNestedValue(body, path, value), request));
}

const RUN_OPTIONS = { seed: 7, numRuns: 300 };
const ERROR_PATH_PATTERN =
  /^Message \d+ |^(messages|input|contents|prompt|system|instructions|systemInstruction|tools)\b|^The request /;

async function expectResultOrErrorPath(action) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof FoldbackError)) throw error;
    expect(error.message).toMatch(ERROR_PATH_PATTERN);
  }
}

const EDITS = [
  { kind: "replaceResult", result: 0, text: "short" },
  { kind: "dropResult", result: 0 },
  { kind: "dropMedia", note: "[gone]" },
  { kind: "dropReasoning" },
];

test.each(samples)(
  "mutated $name ($shape) returns a result or throws an error that names the path",
  async ({ name, request }) => {
    const format = formats[name];
    await fc.assert(
      fc.asyncProperty(createMutationArbitrary(request), async (body) => {
        await expectResultOrErrorPath(() => validate(body));
        await expectResultOrErrorPath(() =>
          createCompactor({ retentionWindow: 1 }).compact(body, { format: name, max: true }),
        );
        await expectResultOrErrorPath(() => {
          validate(body, { format: name });
          // Every message that parses can be edited, and the edited message parses too.
          for (const native of format.getRequestFields(body).messages) {
            for (const edit of EDITS) format.parseMessage(format.applyEdits(native, [edit]) ?? native);
          }
        });
      }),
      RUN_OPTIONS,
    );
  },
);

test("parsing a response never throws", () => {
  const keys = fc.constantFrom(
    "usage",
    "usageMetadata",
    "usage_metadata",
    "message",
    "response",
    "error",
    "choices",
    "iterations",
    "input_tokens",
    "inputTokens",
    "prompt_tokens",
  );
  const { payload } = fc.letrec((tie) => ({
    payload: fc.oneof(
      { depthSize: "small" },
      fc.jsonValue({ maxDepth: 1 }),
      fc.dictionary(keys, tie("payload"), { maxKeys: 3 }),
    ),
  }));
  return fc.assert(
    fc.property(payload, (value) => {
      for (const format of Object.values(formats))
        expect(format.parseUsage(value)?.inputTokens ?? 1).toBeGreaterThan(0);
      for (const status of [200, 400, undefined]) expect(classifyFailure(status, value)).toBeUndefined();
    }),
    RUN_OPTIONS,
  );
});

test.each([
  [
    "anthropic",
    ["messages", 1, "content", 2, "id"],
    7,
    "Message 1 of the anthropic request cannot be read. content[2].id must be a string, but is a number.",
  ],
  [
    "anthropic",
    ["messages", 2, "content", 0, "content", 1],
    null,
    "content[0].content[1] must be an object, but is null.",
  ],
  [
    "openai-chat",
    ["messages", 3, "role"],
    "robot",
    'role must be one of system, developer, user, assistant, tool, function, but is "robot".',
  ],
  [
    "openai-chat",
    ["messages", 2, "tool_calls", 1, "function", "name"],
    undefined,
    "tool_calls[1].function.name must be a string, but is missing.",
  ],
  ["bedrock", ["messages"], "hello", 'messages must be an array, but is "hello".'],
  [
    "gemini",
    ["contents", 1, "parts", 2, "functionCall", "args"],
    { size: 1n },
    "parts[2].functionCall.args cannot be serialized as JSON",
  ],
])("%s names the field at %j", (name, path, value, message) => {
  const body = replaceNestedValue(getSampleRequest(name), path, value);
  expect(() => validate(body, { format: name })).toThrow(InputError);
  expect(() => validate(body, { format: name })).toThrow(message);
});

test("circular input is rejected", () => {
  const input = { name: "loop" };
  input.self = input;
  const call = { type: "tool_use", id: "a", name: "run", input };
  expect(() => validate([{ role: "assistant", content: [call] }])).toThrow(/Message 0 .* content\[0\]\.input/);
});
