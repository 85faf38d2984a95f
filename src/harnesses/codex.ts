import type { Harness } from "./harness.ts";

export const codex: Harness = {
  tools: {
    update: ["apply_patch"],
    search: ["list_dir"],
    shell: ["shell", "local_shell", "shell_command", "exec_command", "write_stdin"],
    plan: ["update_plan"],
  },
  questionTools: [/(?:^|__|\.|(?:ask|request|get|prompt|for)_?)user_?input$/i],
  delegationTools: [/^(?:spawn_agent|wait_agent|wait)$/],
  injectedTagPrefixes: [/^# AGENTS\.md instructions[^\n]{0,500}\s{0,4}/],
  workingDirectoryPrefixes: [/<cwd>/],
  failureMarkers: [/^apply_patch verification failed: /],
  successMarkers: [/^Success\. Updated the following files:/],
  denialMarkers: [/^(?:exec command |patch )?rejected by user\b/],
  clearedResults: [/^Output exceeded the available model context and was truncated$/],
  resultHeaders: [
    {
      pattern:
        /^(?=Command: |Chunk ID: |Exit code: |Wall time: )(?:.*\n){0,200}?(?:Wall time|Exit code): .*\n(?:.*\n){0,4}?Output:\n?/,
      exitCode: /^(?:Process exited with code|Exit code:) (-?\d+)$/m,
      sessionId: /^Process running with session ID (\w+)/m,
    },
  ],
  injectedTags: [
    {
      name: "INSTRUCTIONS",
      pattern: /^(?:# AGENTS\.md instructions for (?<name>.{1,500}))?/,
      lifetime: "persistent",
      key: "rules",
    },
    { name: "skill", pattern: /^<skill>\s{0,4}<name>(?<name>[^<]{1,100})/, lifetime: "persistent", key: "skill" },
    { name: "collaboration_mode", lifetime: "persistent", key: "mode" },
    { name: "environment_context", pattern: /^[\s\S]{0,200}?<cwd>/, lifetime: "persistent", key: "environment" },
    { name: "environment_context|permissions instructions|personality_spec|model_switch", lifetime: "persistent" },
    { name: "turn_aborted|user_shell_command|skill" },
    { name: "subagent_notification", isReport: true },
  ],
  injectedTexts: [
    {
      pattern: /^Another language model started to solve this problem/,
      lifetime: "persistent",
      key: "summary",
      evidence: { followsInput: true },
    },
    {
      pattern:
        /^Warning: (?:apply_patch was requested via .{1,100}? instead of \w{1,40}\.|The maximum number of unified exec .{1,300}? of old processes\.?)/,
      lifetime: "ephemeral",
      isPrefix: true,
    },
  ],
  planApprovalMessages: [/^Implement the plan\.$/],
};
