import type { Harness } from "./harness.ts";

export const cursor: Harness = {
  tools: {
    update: ["search_replace"],
    search: ["codebase_search", "grep_search", "file_search", "glob_file_search"],
    shell: ["run_terminal_cmd"],
    skill: ["fetch_rules"],
  },
  injectedTags: [
    { name: "rules", pattern: /^<rules>\s{0,4}(?:The rules section|<\w{1,40}_rules)/, lifetime: "persistent" },
    { name: "user_info", pattern: /^<user_info>\s{0,4}(?:OS Version|The user's OS)/, lifetime: "persistent" },
    { name: "agent_skills|cursor_rules_context|mcp_file_system", lifetime: "persistent" },
    { name: "open_and_recently_viewed_files|project_layout|agent_transcripts", lifetime: "ephemeral" },
    { name: "attached_files|additional_data|git_status|system_notification" },
    { name: "(?:task|agent)_notification", isReport: true },
  ],
};
