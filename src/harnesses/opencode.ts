import type { Harness } from "./harness.ts";

export const opencode: Harness = {
  tools: { update: ["patch"], search: ["list", "codesearch"] },
  questionTools: [/^question$/i],
  successMarkers: [/^(?:Edit applied|Wrote file) successfully\./],
  denialMarkers: [
    /^(?:Error: )?The user (?:rejected permission to use|has specified a rule which prevents you from using) this/,
  ],
  wrapperTags: ["content"],
  wrapperPatterns: [/^<(?:path|type)>.{0,500}$/],
  injectedTexts: [
    // The lines of a file are numbered, so none of them starts with the closing tag.
    {
      pattern:
        /^Called the Read tool with the following input: \{.{1,2000}?\}\s{0,4}<path>[\s\S]+?(?:\n<\/(?:content|entries)>|$)/,
      author: "tool",
      isPrefix: true,
      evidence: { hasOtherParts: true },
    },
    {
      pattern: /^(?:Called the Read tool with the following input: |Read tool failed to read )/,
      author: "tool",
      evidence: { hasOtherParts: true },
    },
    {
      pattern: /^Use the above message and context to generate a prompt and call the task tool/,
      isAnnotation: true,
      evidence: { hasOtherParts: true },
    },
    {
      pattern: /^<path>.{1,500}<\/path>\n<type>(?:file|directory)<\/type>/,
      author: "tool",
      evidence: { hasOtherParts: true },
    },
    { pattern: /^The following tool was executed by the user$/ },
    {
      pattern:
        /^Continue if you have next steps, or stop and ask for clarification if you are unsure how to proceed\.\s{0,4}$/,
    },
  ],
  embeddedTextStarts: [/Called the Read tool with the following input: (?=\{"filePath":)/],
  outputHeaders: [/^Called the Read tool with the following input: \{[^\n}]{1,2000}\}$/],
  reminderTexts: [
    { pattern: /^Instructions from: (?<name>.{1,500})/, lifetime: "persistent", key: "rules" },
    { pattern: /^Your operational mode has changed/, lifetime: "turn", key: "mode" },
  ],
  userReplies: [
    /^(?:Error: )?The user rejected permission to use this specific tool call with the following feedback: ([\s\S]+)/,
  ],
};
