import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readConversation } from "../../src/logs/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { validate } from "../../src/providers/validate.ts";
import { loadRecordedTranscripts, resolveReferencePath } from "../support/reference.ts";

const referenceMessagesById = new Map(loadRecordedTranscripts("coding").map(({ id, messages }) => [id, messages]));
const listCalls = (messages) =>
  messages.flatMap(({ tool_calls = [] }) =>
    tool_calls.map(({ function: call }) => [call.name, JSON.parse(call.arguments)]),
  );

describe.each(readdirSync(resolveReferencePath("transcripts", "native")))("%s", (file) => {
  const path = resolveReferencePath("transcripts", "native", file);

  test("has the same calls as its reference transcript", async () => {
    const { request } = await readConversation(path, { to: "openai-chat" });
    expect(listCalls(request.messages)).toEqual(listCalls(referenceMessagesById.get(file.split(".")[0])));
  });

  test.each(Object.keys(formats))("is valid in %s", async (to) => {
    const { request } = await readConversation(path, { to });
    // A finished session ends with a response, and conversion never appends a user message.
    const errors = validate(request).filter(
      ({ severity, code }) => severity === "error" && code !== "ends-with-assistant",
    );
    expect(errors).toEqual([]);
  });
});
