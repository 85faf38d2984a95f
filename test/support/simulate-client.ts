import { createCompactor, createMemoryStore, validate } from "../../src/index.ts";
import { buildAssistantMessage, buildCallMessage, buildToolCall, buildToolResult, buildUserMessage } from "./chat.ts";

const WORDS = "anchor beam cable dial engine filter gauge hinge intake joint lever motor nozzle pump relay valve".split(
  " ",
);

/** Generates about `tokenCount` tokens that start with `label` and differ for each label. */
export function generateUniqueText(label, tokenCount) {
  let state = [...label].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % 2147483647, 7);
  const words = Array.from({ length: tokenCount }, (_, index) => {
    state = (state * 16807) % 2147483647;
    return WORDS[state % WORDS.length] + (index % 12 === 11 ? "\n" : " ");
  });
  return `${label} ${words.join("")}`.trim();
}

/** A question and its answer for each turn. Every text starts with `owner`, its kind and its turn, such as `ann-q3`. */
export function generateTurns(owner, turnCount, answerTokens = 150) {
  return Array.from({ length: turnCount }, (_, turn) => [
    buildUserMessage(generateUniqueText(`${owner}-q${turn}`, 8)),
    buildAssistantMessage(generateUniqueText(`${owner}-a${turn}`, answerTokens)),
  ]).flat();
}

/** A task, and a call with its result for each step. `getToolName` names the tool of a step. */
export function generateAgentRun(owner, stepCount, { getToolName = () => "read_file", getTokens = () => 250 } = {}) {
  const steps = Array.from({ length: stepCount }, (_, step) => [
    buildCallMessage(buildToolCall(`${owner}-c${step}`, getToolName(step), { path: `modules/unit-${step}/index.ts` })),
    buildToolResult(`${owner}-c${step}`, generateUniqueText(`${owner}-r${step}`, getTokens(step))),
  ]);
  return [buildUserMessage(`${owner}-task Review every module.`), ...steps.flat()];
}

/** The prefixes of `messages` at which a client calls its model. */
export function listRequests(messages) {
  const lengths = messages.flatMap(({ role }, index) => (role === "assistant" && index > 0 ? index : []));
  if (messages.at(-1).role !== "assistant") lengths.push(messages.length);
  return lengths.map((length) => messages.slice(0, length));
}

const countChars = (messages) => messages.reduce((sum, message) => sum + JSON.stringify(message).length, 0);

/** The cost of `requests` in characters, where a prefix shared with the previous request costs a tenth. */
export function computeBill(requests) {
  return requests.reduce((bill, messages, position) => {
    const previous = requests[position - 1] ?? [];
    const firstDifference = messages.findIndex(
      (message, index) => JSON.stringify(message) !== JSON.stringify(previous[index]),
    );
    const cached = firstDifference < 0 ? messages : messages.slice(0, firstDifference);
    return bill + countChars(messages) - 0.9 * countChars(cached);
  }, 0);
}

/** A compactor on its own store, which records its warnings and the prompts of its summaries. */
export function createRecordingCompactor(options = {}) {
  const { store = createMemoryStore() } = options;
  const warnings = [];
  const summaryPrompts = [];
  // The summary repeats the labels that it was shown, so a test can see what it was generated from.
  function summarizeLabels({ prompt }) {
    summaryPrompts.push(prompt);
    return `Goal: review. Seen: ${[...new Set(prompt.match(/\b[a-z]+\d*-(?:[qar]\d+|task|secret)\b/g))].join(" ")}`;
  }
  const onEvent = (event) => event.type === "warning" && warnings.push(event);
  const compactor = createCompactor({ budget: 4000, summarize: summarizeLabels, onEvent, ...options, store });

  async function prepareMessages(messages, prepareOptions) {
    const result = await compactor.prepare({ model: "gpt-5", messages }, prepareOptions);
    await compactor.idle();
    return { ...result, text: JSON.stringify(result.request.messages) };
  }
  async function prepareAll(histories, prepareOptions) {
    const results = [];
    for (const messages of histories) results.push(await prepareMessages(messages, prepareOptions));
    return results;
  }
  return { compactor, store, warnings, summaryPrompts, prepareMessages, prepareAll };
}

export const getSentMessages = (results) => results.map(({ request }) => request.messages);

export const findRequestErrors = (results) =>
  results.flatMap(({ request }) => validate(request).filter(({ severity }) => severity === "error"));
