import type { Harness } from "./harness.ts";

const ownText = /<\/environment_details>/;
const RESULT_EVIDENCE = { ownText, previousText: /<\/[a-z]{1,30}_\w{1,60}>/ };
const NOTICE_EVIDENCE = { ownText, hasOtherParts: true };

/** Cline and its fork Roo Code. */
export const cline: Harness = {
  tools: {
    update: ["write_to_file", "replace_in_file", "apply_diff"],
    search: ["search_files", "list_files"],
    shell: ["execute_command"],
    plan: ["update_todo_list"],
    skill: ["fetch_instructions"],
  },
  questionTools: [/(?<![a-z])ask_?follow/i],
  delegationTools: [/^new_task$/],
  successMarkers: [
    /^(?:\[.{1,500}\] Result:\s{1,4})?The (?:content was successfully saved to |user made the following updates to your)/,
  ],
  failureMarkers: [
    /^(?:\[.{1,500}\] Result:\s{1,4})?The tool execution failed with the following error:/,
    /^\{"status":"error","message":"The tool execution failed"/,
  ],
  denialMarkers: [
    /^(?:\[.{1,500}\] Result:\s{1,4})?(?:The user denied this operation|Access to .{1,500} is blocked by the \.clineignore)/,
    /^\{"status":"(?:denied","(?:message":"The user denied|feedback")|error","type":"access_denied","message":"Access blocked by)/,
  ],
  clearedResults: [
    /^(?:\[.{1,500}\] Result:\s{1,4})?\[\[NOTE\] This file read has been removed to save space in the context window\.[^\]\n]{0,100}\]$/,
    /^\[outdated - see the latest file content\]$/,
  ],
  outputHeaders: [/^\[[a-z][\s\S]{1,2100}\] Result:\s{0,4}$/],
  injectedTags: [
    { name: "environment_details", lifetime: "ephemeral" },
    { name: "file_content|folder_content|url_content|workspace_diagnostics" },
    {
      name: "explicit_instructions",
      pattern: /^<\w{1,40} type="(?<name>[^"]{1,100})"/,
      lifetime: "persistent",
      key: "skill",
    },
  ],
  injectedTexts: [
    {
      pattern: /^\[attempt_completion\] Result:[^<]{0,400}<(feedback|user_message)>(?<words>[\s\S]+?)<\/\1>/,
      evidence: RESULT_EVIDENCE,
    },
    {
      pattern:
        /^\[(?:ask_followup_question|plan_mode_respond)\b[^\]]{0,2000}\] Result:[^<]{0,400}<(answer|user_message)>(?<words>[\s\S]+?)<\/\1>/,
      isFollowUp: true,
      evidence: RESULT_EVIDENCE,
    },
    {
      pattern:
        /^\[\w{1,60}\b.{0,500}\] Result:\s{1,4}The user (?:denied|approved|provided) [^<]{0,200}<feedback>(?<words>[\s\S]+?)<\/feedback>/,
      isFollowUp: true,
      isRelayed: true,
      evidence: RESULT_EVIDENCE,
    },
    {
      pattern: /^\[[a-z]\w{1,60}(?: (?:for|in|to) [\s\S]{1,2000}?)?\] Result:/,
      author: "tool",
      evidence: RESULT_EVIDENCE,
    },
    {
      pattern:
        /^(?:You seem to be having trouble proceeding\. )?The user (?:has )?provided the following feedback(?: to help guide you)?:\s{0,4}<feedback>(?<words>[\s\S]+?)<\/feedback>/,
      isFollowUp: true,
      evidence: NOTICE_EVIDENCE,
    },
    {
      pattern:
        /^(?:\[TASK RESUMPTION\]|New instructions for task continuation:|New message to respond to with plan_mode)[\s\S]{0,2000}?<user_message>(?<words>[\s\S]+?)<\/user_message>/,
      isFollowUp: true,
      evidence: NOTICE_EVIDENCE,
    },
    { pattern: /^\{"status":"guidance","feedback":"(?<words>.+)"\}$/, isFollowUp: true },
    {
      pattern:
        /^(?:\[TASK RESUMPTION\]|\[NOTE\] Some previous conversation history|Tool \[\w{1,60}\] was not executed because|\(The user did not provide a new message\.)/,
      evidence: NOTICE_EVIDENCE,
    },
    {
      pattern: /^\[ERROR\] You did not use a tool[\s\S]{0,5000}?\(This is an automated message[^)]{0,100}\)/,
      lifetime: "ephemeral",
      isPrefix: true,
    },
    {
      pattern: /^(?:\[ERROR\] You did not use a tool|# (?:TODO LIST UPDATE REQUIRED|task_progress ))/,
      lifetime: "ephemeral",
      evidence: NOTICE_EVIDENCE,
    },
  ],
  userReplies: [
    /^(\{"status":"(?:denied|approved)",.{0,200}?"feedback":[\s\S]+)/,
    /^(?:\[.{1,500}\] Result:\s{1,4})?The user (?:denied|approved|has provided) [^<]{0,300}<feedback>([\s\S]+?)<\/feedback>/,
  ],
  datePatterns: [/^# Current Time\n(?:Current time in ISO 8601 UTC format: )?(\d{4}-\d\d-\d\d|[\d/.]{8,10})/m],
};
