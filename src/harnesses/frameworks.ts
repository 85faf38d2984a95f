import type { Harness } from "./harness.ts";

/** Libraries that write or edit the history of an agent which is built on them. */
export const frameworks: Harness = {
  injectedTexts: [
    // OpenHands. SWE-agent's "OBSERVATION:" is excluded, because a person may type that heading.
    { pattern: /^EXECUTION RESULT of \[[\w.-]{1,100}\]:/, author: "tool", evidence: { previousText: /<function=/ } },
    // mini-swe-agent.
    {
      pattern:
        /^<returncode>-?\d{1,10}<\/returncode>\n(?:(?!<returncode>)[\s\S]){0,50000}<\/output(?:_tail)?>\s{0,20}$/,
      author: "tool",
    },
    // smolagents. It merges the user's next task into the observation of the final answer.
    {
      pattern: /^(?:Call id: \S{1,100}\n)?Observation:\n[\s\S]{0,100000}?\n(?=New task:\n)/,
      author: "tool",
      isPrefix: true,
      evidence: { previousText: /^Calling tools:\n.{0,100000}final_answer/m },
    },
    {
      pattern: /^(?:Call id: \S{1,100}\n(?:Observation|Error):|Observation:\nExecution logs:)\n/,
      author: "tool",
      evidence: { previousText: /^Calling tools:\n/m },
    },
    // AutoGen. Several lines end with a newline or with the executor's notice, and the words after a paste do not.
    {
      pattern:
        /^exitcode: -?\d{1,10} \(execution (?:succeeded|failed)\)\nCode output:(?: ?\n?.{0,1000000}|[\s\S]{0,1000000}\n(?:Timeout|unknown language \S{0,100})?)$/,
      author: "tool",
      evidence: { previousText: /```/, hasAuthorName: true },
    },
  ],
  clearedResults: [
    // LangChain's context editing.
    /^\[cleared\]$/,
    // deepagents.
    /^([\s\S]{0,1000000})\n\.{3}\(result truncated\)$/,
    // The ToolOutputTrimmer of OpenAI Agents for Python.
    /^\[Trimmed: .{1,200} output — \d{1,12} chars → \d{1,12} char preview\]\n([\s\S]{0,100000})\.{3}$/,
    // SWE-agent's history processor.
    /^Old environment output: \(\d{1,12} lines omitted\)$/,
  ],
};
