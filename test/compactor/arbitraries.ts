import * as fc from "fast-check";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
  generateText,
} from "../support/chat.ts";

const TEXT_GENERATORS = {
  prose: generateText,
  chinese: (tag, tokens) => `${tag} ${"构建读取每个文件然后检查其中的值。".repeat(Math.ceil(tokens / 12))}`,
  emoji: (tag, tokens) => `${tag} ${"🧪😀🚀 ".repeat(Math.ceil(tokens / 7))}`,
  json: (tag, tokens) =>
    JSON.stringify({
      tag,
      rows: Array.from({ length: Math.ceil(tokens / 16) }, (_, id) => ({ id, path: `src/part${id}.ts`, ok: true })),
    }),
};

const buildTextArbitrary = (maxTokens) =>
  fc.record({
    style: fc.constantFrom("prose", "prose", "prose", ...Object.keys(TEXT_GENERATORS)),
    tokens: fc.oneof({ weight: 8, arbitrary: fc.nat(250) }, { weight: 1, arbitrary: fc.nat(maxTokens) }),
  });

const turnArbitrary = fc.record({
  userText: buildTextArbitrary(700),
  steps: fc.array(fc.array(buildTextArbitrary(6000), { minLength: 1, maxLength: 3 }), { maxLength: 7 }),
  assistantText: buildTextArbitrary(300),
});

export const scriptArbitrary = fc.record({
  system: fc.option(buildTextArbitrary(300)),
  turns: fc.array(turnArbitrary, { minLength: 1, maxLength: 6 }),
});

/** Builds messages that end with a user message or results. Each text starts with `name` and its index: `<x 12>`. */
export function buildMessages({ system, turns }, name = "x") {
  const messages = [];
  const generateText = ({ style, tokens }) => TEXT_GENERATORS[style](`<${name} ${messages.length}>`, tokens);
  if (system) messages.push({ role: "system", content: generateText(system) });
  for (const { userText, steps, assistantText } of turns) {
    messages.push(buildUserMessage(generateText(userText)));
    for (const outputs of steps) {
      const ids = outputs.map((_, offset) => `c${String(messages.length + offset).padStart(8, "0")}`);
      messages.push(buildCallMessage(...ids.map((id) => buildToolCall(id))));
      for (const [offset, output] of outputs.entries())
        messages.push(buildToolResult(ids[offset], generateText(output)));
    }
    messages.push(buildAssistantMessage(generateText(assistantText)));
  }
  return messages.slice(0, -1);
}

const rulesArbitrary = fc.record(
  {
    preset: fc.constantFrom("forge", "compression", "headroom"),
    tokenThreshold: fc.integer({ min: 0, max: 6000 }),
    turnThreshold: fc.integer({ min: 1, max: 5 }),
    messageThreshold: fc.integer({ min: 1, max: 40 }),
    onTurnEnd: fc.boolean(),
    minRemaining: fc.nat(6000),
    retentionWindow: fc.nat(12),
    keepRecentTokens: fc.nat(4000),
    keepRecentTurns: fc.nat(3),
    evictionWindow: fc.integer({ min: 0, max: 10 }).map((tenths) => tenths / 10),
  },
  { requiredKeys: [] },
);

const sizeArbitrary = fc.integer({ min: 2000, max: 9000 });

/** A budget alone, or a window with any combination of rules. */
export const optionsArbitrary = fc.oneof(
  fc.record({ budget: sizeArbitrary }),
  fc
    .tuple(sizeArbitrary, rulesArbitrary, fc.option(sizeArbitrary, { nil: undefined }))
    .map(([window, rest, budget]) => ({ window, budget, ...rest })),
);
