import type { Harness } from "./harness.ts";

export const pi: Harness = {
  tools: { search: ["find"] },
  successMarkers: [/^Successfully (?:wrote \d+ bytes to|replaced (?:text|\d+ block\(s\)) in) /],
  truncationNotices: [/more lines|showing lines|use offset/i],
  injectedTags: [
    { name: "skill", pattern: /^<skill name="(?<name>[^"]{1,100})"/, lifetime: "persistent", key: "skill" },
  ],
  injectedTexts: [
    {
      pattern: /^The conversation history before this point was compacted[\s\S]{0,1000000}<\/summary>/,
      lifetime: "persistent",
      key: "summary",
      isPrefix: true,
    },
    {
      pattern: /^The conversation history before this point was compacted/,
      lifetime: "persistent",
      key: "summary",
      evidence: { followsInput: true },
    },
    {
      pattern:
        /^The following is a summary of a branch that this conversation came back from[\s\S]{0,100000}<\/summary>/,
      isPrefix: true,
    },
    // The first fence in a printed Markdown file names a language. One that does not ends a paste.
    {
      pattern:
        /^Ran `.{1,2000}`\n(?:```\n(?:(?!\n```)[\s\S]){0,100000}(?:\n```\w[\s\S]{0,100000})?\n```|\(no output\))(?:\n\n(?:Command exited|\(command cancelled|\[Output truncated).{0,500}){0,2}$/,
    },
  ],
};
