import type { Harness } from "./harness.ts";

export const geminiCli: Harness = {
  tools: {
    read: ["read_many_files"],
    update: ["replace"],
    search: ["search_file_content", "list_directory", "google_web_search"],
    shell: ["run_shell_command"],
    plan: ["write_todos"],
    skill: ["activate_skill"],
  },
  delegationTools: [/^codebase_investigator$/],
  successMarkers: [/^Successfully (?:modified|overwrote|created and wrote to new) file: /],
  denialMarkers: [/^\[Operation Cancelled\] Reason: User (?:denied|did not allow)/],
  backgroundMarkers: [/^Command moved to background \(PID: (\d{1,10})\)/],
  clearedResults: [
    // The preview is reformatted, so it is not an excerpt.
    /^<tool_output_masked>\n[\s\S]{0,100000}(?:Full output available at|Full string saved to): .{1,1000}\n<\/tool_output_masked>$/,
    /^([\s\S]{0,2048})\n\.{3} \[Tool output collapsed from previous turn: \d{1,12} bytes omitted to conserve memory\] \.{3}$/,
    /^Output too large\. Showing first .{1,60} characters\. For full output see: .{1,1000}\n([\s\S]{0,100000}?)\n\n\.{3} \[.{1,20} characters omitted\] \.{3}\n\n([\s\S]*)/,
  ],
  injectedTags: [
    { name: "session_context|loaded_context", lifetime: "persistent" },
    { name: "state_snapshot", lifetime: "persistent", key: "summary" },
    { name: "hook_context" },
  ],
  injectedTexts: [
    {
      pattern: /^This is the Gemini CLI\. We are setting up the context/,
      lifetime: "persistent",
      key: "session_context",
      evidence: { followsInput: true },
    },
    {
      pattern:
        /^Here is (?:the user's editor context|a summary of changes in the user's editor).{0,300}\n```json\n[\s\S]{0,100000}?\n```/,
      lifetime: "ephemeral",
      isPrefix: true,
    },
    {
      pattern: /^System: (?:Please continue\.|Potential loop detected[\s\S]{0,2000}? new results\.)/,
      lifetime: "ephemeral",
      isPrefix: true,
    },
    { pattern: /^--- Content from referenced files ---/, evidence: { hasOtherParts: true } },
    { pattern: /^Content from @.{1,500}:\n/, author: "tool", evidence: { hasOtherParts: true } },
    { pattern: /^--- End of content ---/, lifetime: "ephemeral", isPrefix: true },
  ],
  embeddedTextStarts: [/\n--- Content from referenced files ---\n/],
  outputHeaders: [/^Content from @.{1,500}:$/],
};
