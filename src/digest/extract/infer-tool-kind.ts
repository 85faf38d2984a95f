import type { ToolKind } from "../../harnesses/harness.ts";
import { asArray, asJsonObject, type JsonObject } from "../../util/json.ts";
import { getArgumentText, hasKey, NEW_TEXT_KEY, OLD_TEXT_KEY } from "./call-arguments.ts";
import { hasPlanItems } from "./plan-calls.ts";
import { classifyVerbs, splitWords } from "./tool-verbs.ts";

const PATH_KEY = /^(?:(?:file|absolute|relative|notebook|target)_?)?(?:path|file(?:_?name|_?path)?)$/i;
const EDIT_KEY = /^(?:edits|diff|patch|changes|replacements|code_edit)$/i;
const EDIT_VERB =
  /\b(?:(?:re|over)?write|edit|replace|patch|insert|append|modify)\b|\b(?:create|update|save)\b.{0,30}\b(?:file|code|text)\b/;
/** These arguments indicate that the path is not a file in the workspace, or only says what a comment is about. */
const REMOTE_KEY =
  /^(?:method|url|owner|repo|bucket(?:_?name)?|(?:drive|site|folder|file)_?id|host(?:name)?|remote|channel|to|(?:pull|issue)_?(?:number|id))$/i;

/** These match the lowercase words of a tool's name, which includes that of its MCP server. */
const REMOTE_STORAGE =
  /\b(?:drop ?box|box|(?:g|one)?drive|google|share ?point|(?:i|next|own|p)?cloud|s3|r2|gcs|aws|azure|minio|bucket|storage|webdav|s?ftp|ssh|remote|git ?(?:hub|lab)|notion|supabase)\b/;
/** With one of these, a word of `REMOTE_STORAGE` is part of the name of a local tool or file. */
const LOCAL_QUALIFIER = /\b(?:local|(?:tool|sand|dev) box|(?:vs ?|cloud )code|copilot|toolkit|workflow|config)\b/;
const LOCAL_SERVER =
  /\b(?:fs|files?|filesystem|local|workspace|desktop|editor|ide|acp|(?:vs)?code|jetbrains|serena|jupyter|sandbox)\b/;

/** `get_skill` is excluded, because it usually returns a record about a person or a job. */
const SKILL_LOADER = /(?:^| )(?:(?:load|use|invoke|activate|read|view|fetch) skills?|skills? (?:view|load|read|use))$/;
const PLAN_WRITER =
  /^(?:(?:set|update|write|manage) )?(?:todos?|plan|task ?(?:tracker|list))(?: list)?(?: (?:set|update|write))?$/;
const USER_PROMPT = /\b(?:user|human)(?: (?:answer|choice|confirmation|decision|feedback|question|response))?$/;

/** Whether a call passes a question to a tool that is named for the user, and that does not only send it. */
export function isUserPrompt(name: string, args: JsonObject): boolean {
  if (!hasKey(args, /^questions?$/)) return false;
  const words = splitWords(name);
  return USER_PROMPT.test(words.join(" ")) && !words.includes("search") && classifyVerbs(words) !== "external";
}

/** Whether `name` has an MCP server that is not known to access the workspace. */
export const hasUnknownServer = (name: string): boolean =>
  name.startsWith("mcp__") && !LOCAL_SERVER.test(splitWords(name.slice(0, name.lastIndexOf("__"))).join(" "));

export const findPathKey = (args: JsonObject): string | undefined =>
  Object.keys(args).find((key) => PATH_KEY.test(key) && typeof args[key] === "string");

/** The distinct paths in a list of edits, each of which names its own file. */
export function findEditPaths(args: JsonObject): string[] {
  const edits = Object.keys(args).flatMap((key) => (EDIT_KEY.test(key) ? asArray(args[key]).map(asJsonObject) : []));
  const textEdits = edits.filter((edit) => hasKey(edit, OLD_TEXT_KEY));
  return [...new Set(textEdits.map((edit) => getArgumentText(edit[findPathKey(edit) ?? ""])))].filter(Boolean);
}

function inferFileToolKind(words: readonly string[], args: JsonObject): ToolKind | undefined {
  const phrase = words.join(" ");
  const effect = classifyVerbs(words);
  if (effect === "local") return /\b(?:view|read|get file)\b/.test(phrase) ? "read" : undefined;
  if (/\b(?:comment|review|message|issue|preview|secret|blob)\b/.test(phrase)) return undefined;
  if (/\b(?:delete|remove)\b/.test(phrase))
    return (Object.keys(args).length > 1 || words.includes("cell")) && !/\b(?:file|directory|path)$/.test(phrase)
      ? "update"
      : "delete";
  const hasNewText = hasKey(args, NEW_TEXT_KEY);
  const hasEditArguments = hasKey(args, EDIT_KEY) || (hasNewText && hasKey(args, OLD_TEXT_KEY));
  const writesText =
    hasNewText && (effect === "unknown" ? hasKey(args, /^content$/) : /\b(?:create|update|save)\b/.test(phrase));
  return hasEditArguments || writesText || EDIT_VERB.test(phrase) ? "update" : undefined;
}

/** Infers the kind of an unregistered tool from its arguments and the verb in its name. */
export function inferToolKind(name: string, args: JsonObject): ToolKind {
  if (findPathKey(args) && !hasKey(args, REMOTE_KEY)) {
    // The `command` of a multi-purpose tool is more specific than its name.
    const kind = inferFileToolKind(
      splitWords(`${getArgumentText(args.command).slice(0, 20)} ${name.replace(/^.*__/, "")}`),
      args,
    );
    if (kind) return kind;
  }
  if (hasKey(args, /^(?:command|cmd)$/) && /shell|bash|exec|terminal|command|run/i.test(name)) return "shell";
  const words = splitWords(name);
  const phrase = words.join(" ");
  if (SKILL_LOADER.test(phrase)) return "skill";
  if (PLAN_WRITER.test(phrase) && hasPlanItems(args)) return "plan";
  if (EDIT_VERB.test(phrase) && !words.includes("preview") && findEditPaths(args).length > 0) return "update";
  const isItemUpdate = /^(?:manage_)?todo(?:s|_?list)?$/i.test(name) && hasKey(args, /^id$/);
  return isItemUpdate || hasKey(args, /^todo(?:s|_?list)$/i) ? "plan" : "other";
}

/** Returns `other` if the call affects neither the workspace nor the agent's own plan, although its name suggests it. */
export function refineToolKind(kind: ToolKind, name: string, args: JsonObject): ToolKind {
  if (kind === "read" || kind === "update" || kind === "delete") {
    const hasRemotePath = /^(?!file)\w{2,20}:\/\//.test(getArgumentText(args[findPathKey(args) ?? ""]));
    const phrase = splitWords(name).join(" ");
    if (hasRemotePath || (REMOTE_STORAGE.test(phrase) && !LOCAL_QUALIFIER.test(phrase))) return "other";
  }
  if (kind === "update" || kind === "delete")
    return args.dry_run === true || args.dryRun === true || hasKey(args, REMOTE_KEY) ? "other" : kind;
  // An MCP server's `task_create` or `add_todos` writes to an issue tracker.
  return kind === "plan" && name.startsWith("mcp__") && !/write|plan|todo_?list/i.test(name.replace(/^.*__/, ""))
    ? "other"
    : kind;
}
