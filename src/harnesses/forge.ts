import type { Harness } from "./harness.ts";

export const forge: Harness = {
  tools: {
    read: ["fs_read"],
    update: ["fs_write", "fs_create", "fs_patch", "multi_patch", "undo", "fs_undo"],
    delete: ["remove", "fs_remove"],
    search: ["fs_search", "sem_search"],
    shell: ["process_shell"],
    fetch: ["net_fetch"],
    plan: ["plan"],
  },
  toolNamePrefixes: ["forge_tool_"],
  questionTools: [/^followup$/i],
  delegationTools: [/^(?:sage|muse)$/],
  workingDirectoryPrefixes: [/<current_working_directory>/],
  leadingExitCodes: [/^<shell_output\b[\s\S]*?exit_code="(-?\d+)"/],
  failureMarkers: [/^\s*<tool_call_error>/],
  successMarkers: [/^<file_(?:diff|created|overwritten)\s/],
  wrapperTags: "file_content file_diff shell_output search_results task_completed stdout stderr head tail".split(" "),
  wrapperPatterns: [/<!\[CDATA\[|\]\]>/, /<\/?(?:tool_call_error|cause)>/],
  injectedTags: [
    { name: "system_reminder", isReminder: true },
    { name: "system_date", lifetime: "ephemeral", isAnnotation: true },
  ],
};
