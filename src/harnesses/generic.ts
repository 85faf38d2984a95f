import { EXCERPTS_TAG_NAME } from "../messages/excerpts-tag.ts";
import type { Harness } from "./harness.ts";

const DATE_LABEL = String.raw`(?:Today's date is|Today is(?=.{0,30}\d{4})|(?:The )?current (?:date and time|datetime|date|time)(?: is|:))`;
/** Up to a year, in any language. */
const DATE = String.raw`(?: [\p{L}\d:]{1,12}(?:,|(?<=\d)\.)?){0,5}? \d{4}`;
const TIME_TOKEN = String.raw`[\d ,.:/+()-]|(?<=\d)[TZ]|(?:[ap]\.?m|at|UTC|(?-i:[A-Z]{2,3}T)|[a-z]{3,6}day|(?-i:[A-Z][a-z]{2,9}/[A-Z]\w{2,20}))\b`;

/** Conventions that several harnesses, MCP servers or custom agents share. */
export const generic: Harness = {
  tools: {
    read: ["read_file", "read_text_file", "read_multiple_files", "view", "view_file", "open_file"],
    update: ["write_file", "create_file", "edit_file", "str_replace", "move_file"],
    delete: ["delete", "delete_file", "remove_file"],
    search: ["search", "directory_tree"],
    shell: ["exec", "run_command"],
    fetch: ["fetch"],
  },
  delegationTools: [/sub_?agent|^delegate|^(?:ask|call|run|invoke|dispatch)_?\w{0,40}agent$/i],
  directoryTools: [/^(?:cd|chdir|(?:change|set|switch)_?(?:working_?)?(?:dir|directory|cwd|workspace|worktree))$/i],
  internalTools: [/^(?:think|sequential_?thinking|calculate|calculator|sleep)$/i],
  workingDirectoryPrefixes: [/\b(?:working (?:directory|in)|cwd)(?: is)?:? {1,3}`?/],
  trailingExitCodes: [
    /^\W?(?:(?:Command|Process) (?:exited|failed) with (?:exit )?code|Exit (?:code|status):?) (-?\d+)\W?$/im,
  ],
  failureMarkers: [/^\s*<error>/, /^An error occurred while running the tool\./],
  denialMarkers: [/^(?:Error: )?Tool (?:call )?execution (?:was )?(?:not approved|denied)\b/i],
  errorMessages: [
    /^\W{0,3}(?:\w{0,30}(?:error|exception)(?![\w.-])|fatal\b|fail(?:ed|ure)?\b|traceback \()/i,
    /^\W{0,3}(?:could(?: not|n't)|can(?:no|')t|unable to|invalid\b|no such\b|you must\b)/i,
    /^\W{0,3}.{0,60}\b(?:not found|no such file|does not exist|permission denied|was (?:denied|rejected|aborted)|timed out|failed(?::| to))/i,
    /^E[A-Z]{4,8}:|^Found \d{1,9} matches of the string to replace|^\[tool call interrupted/,
    /^\W{0,3}.{0,60}\b(?:rejected|declined|denied|refused|cancell?ed|aborted|blocked|skipped|unsuccessful|not (?:be )?(?:allowed|applied|approved|permitted|saved|written)|error occurred|no match)\b/i,
    /^.{0,60}(?:fehler|fehlgeschlagen|nicht gefunden|erreur|échec|introuvable|\berro\b|\berrore\b|no se pudo|ошибка|не удалось|错误|失败|エラー|失敗|오류|실패)/i,
  ],
  unchangedNotices: [
    /\b(?:unchanged since|(?:file|content|output) (?:is )?unchanged|not (?:changed|modified) since)/i,
    /\b(?:already (?:been )?read|see (?:the )?(?:earlier|previous)|same as (?:before|above|earlier))/i,
  ],
  ruleFiles: [
    /(?:^|[\\/])(?:(?:AGENTS?|CLAUDE|GEMINI|QWEN|CONVENTIONS|SKILL|copilot-instructions)(?:\.local)?\.md|\.[a-z]{2,12}rules)$/,
    /(?:^|[\\/])\.(?:[a-z]{2,12}[\\/](?:rules|steering|instructions|microagents)|[a-z]{2,12}rules)[\\/].{1,200}\.mdc?$/,
  ],
  truncationNotices: [/truncated|output clipped/i],
  // The `ask_question` of an MCP server usually queries a knowledge base.
  questionTools: [
    /(?<![a-z])ask_?(?:human|clarif|(?:the|a)_?(?:user|human)|for_?clarif)|^(?:vscode_)?ask_?question/i,
    /^(?:human|human_assistance|clarify)$|(?<![a-z])(?:human_?input|request_?clarification)$/i,
  ],
  // A person may answer "Cancel", "None" or "Timeout of 5 s", so these match only a program's phrasing.
  unansweredNotices: [
    /^\W{0,3}(?:(?:tool|MCP) ?error\b|error (?:executing|calling|invoking) (?:the )?(?:tool|\w{1,30}_\w)|\w{0,30}error: .{0,60}\b(?:stdin|EOF when|user input)\b)/i,
    /^\W{0,3}(?:error: )?(?:(?:failed|unable) to|error(?: while)?) (?:get|read|ask|prompt|collect)(?:t?ing)? (?:the |an? |for )?(?:user|human|input|answer|response|question)\b/i,
    /^\W{0,3}(?:error: )?(?:the )?(?:user|human) (?:has |was |is )?(?:(?:did ?|does ?)?n[o'’]t (?:respond(?:ed)?|answer(?:ed)?|repl(?:y|ied)|provided?|available)|declined|dismissed|cancell?ed|closed|skipped|rejected|aborted|interrupted|unavailable|away)(?:\W{0,3}$|[.;] | (?:(?:the|this|your|an?|any|ask_user) )?(?:questions?|dialog|prompt|request|input|answers?|response|operation|tool|form)\b| (?:to (?:answer|respond)|within|in time|without)\b)/i,
    /^\W{0,3}no (?:user )?(?:answer|response|reply|input)(?:\W{0,3}$| (?:was )?(?:received|provided|given|within|after|from (?:the )?(?:user|human))\b)/i,
    /^\W{0,3}(?:(?:the )?(?:user )?(?:\w{0,30}(?:ask|user|input|question)\w{0,30}|request|prompt|dialog|elicitation|operation|tool(?: call)?) (?:request )?(?:was |is |has )?(?:timed?[ _]?out|cancell?ed|dismissed|declined|aborted|interrupted|expired|unavailable|not (?:available|supported))|timed[ _]out|cancell?ed|dismissed|aborted|interrupted|timeout(?=\W{0,3}$| waiting| while))(?:\W{0,3}$|[.:] (?:no|the user|user)\b| after [\d.]{1,9} ?\w{0,12}(?:\W{0,3}$|[.;] | with| waiting)| (?:(?:while )?waiting|(?:before|without) (?:an? |the )?(?:user|answer|respon)\w{0,4}|by (?:the )?user|in \S{1,30} mode)\b)/i,
    /^\{[^{]{0,200}?(?:"(?:status|action|outcome)": ?"(?:time|cancel|dismiss|declin|error|fail|expired|skipped|pending)|"(?:timed?_?out|cancell?ed|dismissed)": ?true|"(?:success|ok|answered)": ?false|"error": ?(?:\{|"[^"])|"(?:answers?|response)": ?(?:null|""|\{\}|\[\]))/i,
  ],
  // A person may type <instructions> or <rules>, so only compound names are attributed to a harness.
  injectedTags: [
    { name: EXCERPTS_TAG_NAME, lifetime: "ephemeral" },
    {
      name: "(?!task)[a-z][a-z_-]{0,40}[_-](?:instructions|rules|guidelines)|available[_-](?:skills|tools|agents)",
      lifetime: "persistent",
    },
    {
      name: "current[_-](?:date|time|datetime)|(?:token|context)[_-](?:usage|budget|count)|system_warning",
      lifetime: "ephemeral",
    },
    // Goose appends its element to the user's text.
    {
      name: "info-msg",
      pattern: /^<info-msg>\s{0,4}(?:It is currently|Datetime:|Working directory:) /,
      lifetime: "ephemeral",
    },
    { name: "info-msg|EPHEMERAL_MESSAGE", lifetime: "ephemeral", excludesHumanText: true },
    // A model without native tool calls receives their results in the user's role.
    { name: "(?:tool|function)[_-](?:response|result|output)s?", author: "tool", excludesHumanText: true },
  ],
  reminderTexts: [
    {
      pattern: /^(?=[\s\S]{0,200}$).{0,80}(?:tokens (?:left|remaining|used)|(?:token|context) usage|USD budget)/i,
      lifetime: "ephemeral",
    },
    { pattern: /^(?=.{0,200}$)The date has changed/i, lifetime: "ephemeral" },
    // An instruction may follow the date, even in the same sentence.
    {
      pattern: new RegExp(`^(?=.{0,200}$)${DATE_LABEL}(?:${DATE})?(?:${TIME_TOKEN}){0,80}`, "iu"),
      lifetime: "ephemeral",
      isPrefix: true,
    },
    {
      pattern:
        /^\W{0,4}(?:(?:Exited|Entered|Re-entering|You are (?:now |still )?in) )?(?:plan|ask|auto|agent|build|debug|read-only) mode\b/i,
      lifetime: "turn",
      key: "mode",
    },
    {
      pattern: /^(?<name>.{0,300}?(?:\b(?:AGENTS?|CLAUDE|GEMINI|QWEN|CONVENTIONS)\.md|\.[a-z]{2,12}rules)\b)/,
      lifetime: "persistent",
      key: "instructions",
    },
    {
      pattern: /^(?=.{0,80}\b(?:rules|instructions|guidelines|conventions)\b)(?<name>.{1,200}?):?\n/i,
      lifetime: "persistent",
      key: "instructions",
    },
    // In any language, a heading that ends in the path of a Markdown file introduces that file.
    { pattern: /^(?<name>.{1,300}\.mdc?)[`)]?[:：]?\n/, lifetime: "persistent", key: "instructions" },
  ],
  planApprovals: [
    /^(?:the )?(?:user (?:has )?(?:approved|accepted) (?:the|your) (?:plan|spec)|(?:plan|spec) (?:was |has been )?(?:approved|accepted)[.!])/i,
    /^\{[^{]{0,200}"approved": ?true/,
  ],
  userReplies: [
    /^(?:Error: )?((?:The )?user (?:has )?(?:rejected|denied|declined)\b[^\n]{0,200}?\b(?:reason|feedback|said|message): ?[\s\S]+)/i,
    // LangChain keeps the original arguments in a call that a reviewer has edited.
    /^Note: a human reviewer replaced this tool call [^\n]{0,300}?(Executed instead: [^\n]+)/,
  ],
  datePatterns: [
    /\b(?:today's date is(?: now)?:?|^today is|current (?:date|time|date and time|datetime)(?: is|:)) (\d{4}-\d\d-\d\d|[^\n(<]{0,30}?\d{4}(?:[/-]\d\d?[/-]\d\d?)?)/i,
    /<(?:current|system)[_-](?:date|time|datetime)>(\d{4}-\d\d-\d\d)/,
  ],
};
