// Writes a generated coding session of any size in an agent's log format.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip, createZstdCompress } from "node:zlib";
import { generateConversation } from "../support/conversation.mjs";

const DISTINCT_STEP_COUNT = 1000;
const ITEMS_PLACEHOLDER = "@items";
const COMPRESSORS = { gzip: () => createGzip({ level: 1 }), zstd: createZstdCompress };
const TASK = "Make the tests pass.";

const shiftLetters = (text, firstCodePoint) =>
  text.replace(/[a-z]/g, (letter) => String.fromCodePoint(firstCodePoint + letter.charCodeAt(0) - 97));

/** V8 stores a string in one byte per character, or in two if any of its characters is outside Latin-1. */
const TEXT_CONVERTERS = {
  code: (text) => text,
  cyrillic: (text) => shiftLetters(text, 0x430),
  chinese: (text) => shiftLetters(text, 0x4e00),
  arrow: (text) => `→ ${text}`,
};

const buildText = (text) => [{ type: "text", text }];
const buildChatItems = ({ id, text, name, input, output }) => [
  {
    role: "assistant",
    content: text,
    tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
  },
  { role: "tool", tool_call_id: id, content: output },
];
const buildAnthropicItems = ({ id, text, name, input, output }) => [
  { role: "assistant", content: [...buildText(text), { type: "tool_use", id, name, input }] },
  { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: output }] },
];
const userMessage = { role: "user", content: TASK };
const chatDocument = { messages: [userMessage, ITEMS_PLACEHOLDER] };

/**
 * A format has either a `document` that contains `ITEMS_PLACEHOLDER`, or the `header` of a JSON Lines file.
 * `buildItems` returns the records of one step.
 */
export const LOG_FORMATS = {
  "Claude Code": {
    header: [{ type: "user", uuid: "0:1", parentUuid: null, message: userMessage }],
    buildItems: (step) =>
      buildAnthropicItems(step).map((message, index) => ({
        type: message.role,
        uuid: `${step.number}:${index}`,
        parentUuid: index === 0 ? `${step.number - 1}:1` : `${step.number}:0`,
        message: { ...message, id: step.id, model: "claude-sonnet-4-5" },
      })),
  },
  Codex: {
    header: [
      { type: "session_meta", payload: { id: "session" } },
      { type: "turn_context", payload: { model: "gpt-5" } },
      { type: "response_item", payload: { type: "message", ...userMessage } },
    ],
    buildItems: ({ id, text, name, input, output }) =>
      [
        { type: "message", role: "assistant", content: [{ type: "output_text", text }] },
        { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) },
        { type: "function_call_output", call_id: id, output },
      ].map((payload) => ({ type: "response_item", payload })),
  },
  pi: {
    header: [
      { type: "session", version: 3, id: "session", cwd: "/app" },
      { type: "message", id: "0:1", parentId: null, message: userMessage },
    ],
    buildItems: ({ number, id, text, name, input, output }) =>
      [
        { role: "assistant", content: [...buildText(text), { type: "toolCall", id, name, arguments: input }] },
        { role: "toolResult", toolCallId: id, content: buildText(output) },
      ].map((message, index) => ({
        type: "message",
        id: `${number}:${index}`,
        parentId: index === 0 ? `${number - 1}:1` : `${number}:0`,
        message,
      })),
  },
  "Factory Droid": {
    header: [
      { type: "session_start", cwd: "/app" },
      { type: "message", message: userMessage },
    ],
    buildItems: (step) => buildAnthropicItems(step).map((message) => ({ type: "message", message })),
  },
  Cursor: {
    header: [{ role: "user", message: { content: buildText(TASK) } }],
    buildItems: ({ text, output }) => [
      { role: "assistant", message: { content: buildText(output) } },
      { role: "user", message: { content: buildText(text) } },
    ],
  },
  opencode: {
    document: {
      info: { id: "session" },
      messages: [{ info: { id: "task", role: "user" }, parts: buildText(TASK) }, ITEMS_PLACEHOLDER],
    },
    buildItems: ({ id, text, name, input, output }) => [
      {
        info: { id, role: "assistant" },
        parts: [
          ...buildText(text),
          { type: "tool", tool: name, callID: id, state: { status: "completed", input, output } },
        ],
      },
    ],
  },
  "Gemini CLI": {
    document: {
      sessionId: "session",
      projectHash: "project",
      messages: [{ id: "task", type: "user", content: TASK }, ITEMS_PLACEHOLDER],
    },
    buildItems({ id, text, name, input, output }) {
      const result = [{ functionResponse: { id, name, response: { output } } }];
      const toolCalls = [{ id, name, args: input, status: "success", result }];
      return [{ id, type: "gemini", model: "gemini-2.5-pro", content: text, toolCalls }];
    },
  },
  Forge: {
    document: { context: { messages: [{ text: { role: "User", content: TASK } }, ITEMS_PLACEHOLDER] } },
    buildItems: ({ id, text, name, input, output }) => [
      { text: { role: "Assistant", content: text, tool_calls: [{ name, call_id: id, arguments: input }] } },
      { tool: { name, call_id: id, output: { values: [{ text: output }] } } },
    ],
  },
  Cline: {
    document: { version: 1, updated_at: "2026-01-01T00:00:00Z", sessionId: "session", ...chatDocument },
    buildItems: buildAnthropicItems,
  },
  OpenHands: {
    document: [{ id: 0, source: "user", action: "message", args: { content: TASK } }, ITEMS_PLACEHOLDER],
    buildItems: ({ number, text, input, output }) => [
      { id: 2 * number, source: "agent", action: "read", args: { ...input, thought: text } },
      { id: 2 * number + 1, source: "agent", cause: 2 * number, observation: "read", content: output, extras: {} },
    ],
  },
  "SWE-agent": { document: { trajectory: [], history: chatDocument.messages }, buildItems: buildChatItems },
  // An export has many conversations. Each of these repeats one step.
  ChatGPT: {
    document: [ITEMS_PLACEHOLDER],
    buildItems({ id, text, output }) {
      const nodes = Array.from({ length: 20 }, (_, index) => ({
        parent: `${index - 1}`,
        message: {
          author: { role: index % 2 ? "assistant" : "user" },
          content: { content_type: "text", parts: [index % 2 ? output : text] },
        },
      }));
      return [{ id, current_node: `${nodes.length - 1}`, mapping: { ...nodes } }];
    },
  },
  "Request body": { document: { model: "gpt-5", ...chatDocument }, buildItems: buildChatItems },
};

function generateSteps(convertText) {
  const { generateStep } = generateConversation({ messageCount: 0 });
  return Array.from({ length: DISTINCT_STEP_COUNT }, generateStep).map(([{ content, tool_calls }, result]) => ({
    text: convertText(content ?? "Next."),
    name: tool_calls[0].function.name,
    input: JSON.parse(tool_calls[0].function.arguments),
    output: convertText(result.content),
  }));
}

function* generateChunks({ header, document, buildItems }, steps, byteCount) {
  const separator = document ? "," : "\n";
  const [prefix, suffix] = document
    ? JSON.stringify(document).split(`"${ITEMS_PLACEHOLDER}"`)
    : [header.map((record) => `${JSON.stringify(record)}\n`).join(""), "\n"];
  yield prefix;
  for (let number = 0, writtenCount = 0; writtenCount < byteCount;) {
    const leadingSeparator = number > 0 ? separator : "";
    const items = Array.from({ length: 20 }, () => {
      const step = steps[++number % steps.length];
      return buildItems({ ...step, number, id: `call_${number}`, output: `${step.output}\n${number}` });
    });
    const chunk = Buffer.from(
      leadingSeparator +
        items
          .flat()
          .map((item) => JSON.stringify(item))
          .join(separator),
    );
    writtenCount += chunk.length;
    yield chunk;
  }
  yield suffix;
}

/** `byteCount` is the size before `compression`. */
export function writeLog(path, { format, byteCount, text = "code", compression }) {
  const chunks = generateChunks(LOG_FORMATS[format], generateSteps(TEXT_CONVERTERS[text]), byteCount);
  return pipeline([chunks, ...(compression ? [COMPRESSORS[compression]()] : []), createWriteStream(path)]);
}
