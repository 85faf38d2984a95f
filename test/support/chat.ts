import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

const WORDS = "the build reads each file then checks that every value in it matches what was saved before".split(" ");

/** Generates multi-line prose of about `tokenCount` tokens, whose first line is `tag`. */
export function generateText(tag, tokenCount) {
  const lines = Array.from({ length: Math.ceil(tokenCount / 12) }, (_, lineIndex) =>
    Array.from(
      { length: 11 },
      (_, wordIndex) => WORDS[(lineIndex * 7 + wordIndex * 3 + tag.length) % WORDS.length],
    ).join(" "),
  );
  return [tag, ...lines].join("\n");
}

export const buildUserMessage = (content) => ({ role: "user", content });
export const buildAssistantMessage = (content) => ({ role: "assistant", content });
export const buildToolResult = (id, content) => ({ role: "tool", tool_call_id: id, content });
export const buildToolCall = (id, name = "run", input = { command: `check ${id}` }) => ({
  id,
  type: "function",
  function: { name, arguments: JSON.stringify(input) },
});
export const buildCallMessage = (...calls) => ({ role: "assistant", content: null, tool_calls: calls });

/**
 * Builds one Chat Completions message per letter of `pattern`: s system, u user, a assistant text, t tool calls, r a
 * result of the preceding t. Each text starts with its letter and index, such as `<u3>`. `tokenCounts` is the size of
 * every text, or an object with the size for each letter.
 */
export function buildHistory(pattern, tokenCounts = 0) {
  const buildCallId = (index) => `c${String(index).padStart(8, "0")}`;
  return [...pattern].map((letter, index) => {
    const tokenCount = typeof tokenCounts === "number" ? tokenCounts : (tokenCounts[letter] ?? 0);
    const text = generateText(`<${letter}${index}>`, tokenCount);
    if (letter === "r") return buildToolResult(buildCallId(index), text);
    if (letter !== "t") return { role: { s: "system", u: "user", a: "assistant" }[letter], content: text };
    const resultCount = /^r*/.exec(pattern.slice(index + 1))[0].length;
    return buildCallMessage(
      ...Array.from({ length: resultCount || 1 }, (_, offset) => buildToolCall(buildCallId(index + 1 + offset))),
    );
  });
}

/** The pattern of `count` calls, each with its result. */
export const repeatSteps = (count) => "tr".repeat(count);

export const buildChatRequest = (messages, model = "gpt-5") => ({ model, messages });

/** Converts messages back to a pattern of letters, with D for a message that contains a digest. */
export function formatPattern({ messages }) {
  const getLetter = ({ role, content, tool_calls }) =>
    String(content).includes("<foldback-record") ? "D" : tool_calls ? "t" : role === "tool" ? "r" : role[0];
  return messages.map(getLetter).join("");
}

export const getRequestText = ({ messages }) => messages.map(({ content }) => content ?? "").join("\n");

/** Counts tokens as OpenAI does, with the o200k tokenizer. */
export function countExactTokens({ messages }) {
  const getBilledText = ({ content, tool_calls = [] }) =>
    [content ?? "", ...tool_calls.map((toolCall) => toolCall.function.name + toolCall.function.arguments)].join("\n");
  return messages.reduce((sum, message) => sum + 4 + countTokens(getBilledText(message)), 0);
}

export function deepFreeze(value) {
  if (typeof value === "object" && value !== null)
    for (const child of Object.values(Object.freeze(value))) deepFreeze(child);
  return value;
}

interface SimulationOptions {
  /** `full`: the client sends its whole history. `replace`: it replaces its history with each result. */
  readonly historyMode?: string;
  readonly model?: string;
  readonly prepareOptions?: object;
}

/** Calls `prepare` before each response in `messages` and at their end, as an agent does, and returns the results. */
export async function simulateConversation(compactor, messages, options: SimulationOptions = {}) {
  const { historyMode = "full", model = "gpt-5", prepareOptions = {} } = options;
  const results = [];
  let replacedMessages = [];
  let consumedCount = 0;
  for (let endIndex = 1; endIndex <= messages.length; endIndex++) {
    if (endIndex < messages.length && messages[endIndex].role !== "assistant") continue;
    const prepared = await compactor.prepare(
      buildChatRequest([...replacedMessages, ...messages.slice(consumedCount, endIndex)], model),
      prepareOptions,
    );
    results.push(prepared);
    if (historyMode === "replace") [replacedMessages, consumedCount] = [prepared.request.messages, endIndex];
  }
  return results;
}

export const filterFolds = (results) => results.filter(({ report }) => report.action === "folded");
