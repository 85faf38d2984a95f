import type { Harness } from "./harness.ts";

export const claudeCode: Harness = {
  tools: {
    read: ["Read", "NotebookRead"],
    update: ["Write", "Edit", "MultiEdit", "NotebookEdit"],
    search: ["Grep", "Glob", "LS", "WebSearch", "ToolSearch"],
    shell: ["Bash", "BashOutput", "PowerShell"],
    fetch: ["WebFetch"],
    plan: ["TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ExitPlanMode"],
    skill: ["Skill"],
  },
  questionTools: [/ask_?user/i],
  delegationTools: [/^(?:Task|Agent|TaskOutput)$/i],
  directoryTools: [/^(?:Enter|Exit)Worktree$/],
  internalTools: [/^EnterPlanMode$/],
  injectedTags: [
    { name: "system-reminder", isReminder: true },
    { name: "task-notification" },
    { name: "local-command-\\w+" },
    { name: "bash-std(?:out|err)" },
    { name: "ide_selection" },
  ],
  injectedMessages: [/^\[Request interrupted by user[^\]\n]{0,40}\]$/],
  persistentReminders: [/\bCLAUDE\.md\b/, /\buser sent\b/],
  resultHeaders: [{ pattern: /^(?:Error: )?Exit code:? -?\d+\n?/i, exitCode: /(-?\d+)/ }],
  failureMarkers: [/^\s*<tool_use_error>/],
  successMarkers: [/^(?:File created successfully at: |The file .{1,500} has been updated|Applied \d+ edits? to )/],
  denialMarkers: [
    /^(?:Error: )?The user doesn't want to (?:proceed|take this action)/,
    /^(?:Error: )?Permission (?:to use [\s\S]{1,1000}? has been|for this (?:action|tool use) (?:was|has been)) denied/,
    /^(?:Error: )?Claude requested permissions to .{1,500}but you haven't granted it/,
  ],
  backgroundMarkers: [
    /^Command (?:running in|was manually backgrounded|.{0,100}moved to the) ?.{0,40}?\bID: ([\w-]{1,100})/,
    /^Async agent launched[\s\S]{0,400}?\bagentId: ([\w-]{1,100})/,
  ],
  errorMessages: [
    /^\W{0,3}(?:no changes made|found \d+ matches of the string|file has (?:not been read|been modified))/i,
    /^\W{0,3}.{0,60}\bexceeds maximum/i,
  ],
  rejectionMessages: [/^The user doesn't want to [\s\S]*\bthe user said:/i],
  wrapperPatterns: [/<system-reminder>[^<]{0,4000}<\/system-reminder>/, /<\/?tool_use_error>/],
};
