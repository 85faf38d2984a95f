/** Builds the `/api/chat` body of a tool loop whose calls and results have neither ids nor, by default, names. */
export function buildOllamaBody(stepCount, { resultFields, ...fields } = {}) {
  const buildStep = (_, step) => {
    const buildLine = (_, line) => `crate ${step}-${line} was sealed at dock ${step * 17 + line} before noon`;
    const call = { function: { name: "read", arguments: { path: `crates/${step}.txt` } } };
    return [
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", content: Array.from({ length: 14 }, buildLine).join("\n"), ...resultFields },
    ];
  };
  const parameters = { type: "object", properties: { path: { type: "string" } } };
  return {
    model: "qwen3:8b",
    messages: [
      { role: "user", content: "List the crates. Never open crate 7." },
      ...Array.from({ length: stepCount }, buildStep).flat(),
    ],
    tools: [{ type: "function", function: { name: "read", description: "Reads a file.", parameters } }],
    ...fields,
  };
}
