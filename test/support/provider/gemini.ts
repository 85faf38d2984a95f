import { hashTexts, serializeCanonical } from "./prompt.ts";
import { formatDataEvent, splitIntoFragments } from "./streams.ts";
import { assertValid, isObject } from "./validation.ts";

const DATA_FIELDS =
  /^(text|inlineData|fileData|functionCall|functionResponse|executableCode|codeExecutionResult|toolCall|toolResponse)$/;
const parseModelVersion = (model) => Number(/gemini-(\d+(?:\.\d+)?)/.exec(model)?.[1] ?? 0);
const filterPartsByField = (content, field) => content?.parts.filter((part) => part[field]) ?? [];
const computeSignature = ({ name, args }) => hashTexts(name, serializeCanonical(args ?? {}));

function checkParts({ role = "user", parts }) {
  assertValid(role === "user" || role === "model", "Please use a valid role: user, model.");
  assertValid(parts?.length > 0, "contents.parts must not be empty.");
  for (const part of parts) {
    const fields = Object.keys(part).filter((key) => DATA_FIELDS.test(key));
    assertValid(fields.length === 1, "required oneof field 'data' must have one initialized field");
    const { functionResponse: result } = part;
    assertValid(!result || (result.name && isObject(result.response)), "function_response needs a name and an object.");
  }
}

function checkPairs(contents) {
  for (const [index, content] of [...contents, undefined].entries()) {
    const previousContent = contents[index - 1];
    const calls = filterPartsByField(previousContent, "functionCall").map(({ functionCall }) => functionCall.name);
    const results = filterPartsByField(content, "functionResponse").map(
      ({ functionResponse }) => functionResponse.name,
    );
    assertValid(
      calls.length > 0 || results.length === 0,
      "Please ensure that function response turn comes immediately after a function call turn.",
    );
    assertValid(
      String(calls.sort()) === String(results.sort()),
      "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
    );
    assertValid(
      filterPartsByField(content, "functionCall").length === 0 || (previousContent && previousContent.role !== "model"),
      "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
    );
  }
}

function checkSignatures(contents) {
  const turnStart = contents.findLastIndex(
    (content) => content.role !== "model" && filterPartsByField(content, "text").length,
  );
  for (const content of contents.slice(turnStart + 1)) {
    const [first] = filterPartsByField(content, "functionCall");
    if (!first) continue;
    assertValid(first.thoughtSignature, "Function call is missing a thought_signature in functionCall parts.");
    assertValid(
      [computeSignature(first.functionCall), "skip_thought_signature_validator"].includes(first.thoughtSignature),
      "Corrupted thought signature.",
      { kind: "signature" },
    );
  }
}

function validateRequest({ contents }, model) {
  assertValid(contents?.length > 0, "contents is not specified");
  contents.forEach(checkParts);
  checkPairs(contents);
  if (parseModelVersion(model) >= 3) checkSignatures(contents);
  const last = contents.at(-1);
  const hasPartAfterResults =
    filterPartsByField(last, "functionResponse").length > 0 && !last.parts.at(-1).functionResponse;
  assertValid(
    parseModelVersion(model) < 3.6 || (last.role !== "model" && !hasPartAfterResults),
    "Requests ending with a model turn are not supported.",
  );
}

function buildCallParts({ model, calls }) {
  return calls.map(({ name, input: args }, index) => ({
    functionCall: { name, args },
    ...(index === 0 && parseModelVersion(model) >= 3 && { thoughtSignature: computeSignature({ name, args }) }),
  }));
}

function buildResponseChunk({ id, model, finish, usage }, parts, isLast) {
  const finishReason = finish === "stop" ? "STOP" : "MAX_TOKENS";
  return {
    candidates: [{ content: { role: "model", parts }, index: 0, ...(isLast && { finishReason }) }],
    usageMetadata: {
      promptTokenCount: usage.input,
      totalTokenCount: usage.input + (isLast ? usage.output : 0),
      ...(isLast && { candidatesTokenCount: usage.output, cachedContentTokenCount: usage.cached }),
    },
    modelVersion: model,
    responseId: `response-${id}`,
  };
}

function buildStream(generation) {
  const partLists = [
    ...splitIntoFragments(generation.text).map((text) => [{ text }]),
    buildCallParts(generation),
  ].filter(({ length }) => length);
  const chunks = partLists.map((parts, index) => buildResponseChunk(generation, parts, index === partLists.length - 1));
  if (generation.url.searchParams.get("alt") === "sse") return chunks.map(formatDataEvent);
  return [...chunks.map((chunk, index) => (index ? ",\r\n" : "[") + JSON.stringify(chunk)), "]"];
}

export const gemini = {
  validateRequest,
  listPromptBlocks: ({ tools = [], systemInstruction, contents }) => [
    ...(systemInstruction ? [{ role: "system", content: systemInstruction.parts }] : []),
    ...tools.map((content) => ({ role: "tool-definition", content })),
    ...contents.flatMap(({ role = "user", parts }) => parts.map((content) => ({ role, content }))),
  ],
  buildResponse: (generation) =>
    buildResponseChunk(
      generation,
      [...(generation.text ? [{ text: generation.text }] : []), ...buildCallParts(generation)],
      true,
    ),
  buildStream,
  getStreamContentType: (url) => (url.searchParams.get("alt") === "sse" ? "text/event-stream" : "application/json"),
  error: ({ message, status }) => ({
    error: { code: status, message, status: status === 429 ? "RESOURCE_EXHAUSTED" : "INVALID_ARGUMENT" },
  }),
  formatOverflowMessage: ({ sent, limit }) =>
    `The input token count (${sent}) exceeds the maximum number of tokens allowed (${limit}).`,
  buildSizeError: (limit) => ({ status: 400, message: `Request payload size exceeds the limit: ${limit} bytes.` }),
  rateLimitMessage: "You exceeded your current quota. Quota exceeded for metric: generate_content_input_token_count.",
};
