export function buildStep(stepIndex, content, name = "bash") {
  const call = {
    id: `call_${stepIndex}`,
    type: "function",
    function: { name, arguments: JSON.stringify({ command: `job ${stepIndex}` }) },
  };
  return [
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: call.id, content },
  ];
}

export const buildToolOutput = (stepIndex) =>
  Array.from(
    { length: 30 },
    (_, lineIndex) => `job ${stepIndex} wrote artefact_${stepIndex}_${lineIndex} to the cache`,
  ).join("\n");

export const buildSteps = (from, to) =>
  Array.from({ length: to - from }, (_, index) => buildStep(from + index, buildToolOutput(from + index))).flat();

export const INITIAL_MESSAGES = [
  { role: "system", content: "You run jobs." },
  { role: "user", content: "Run them all." },
];

/** The recall id of a step's tool result, in a history of the initial messages and the steps from index 0. */
export const getResultId = (stepIndex) => `m${INITIAL_MESSAGES.length + 2 * stepIndex + 1}`;
