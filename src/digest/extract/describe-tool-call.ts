import type { ToolKind } from "../../harnesses/harness.ts";
import { createRuleMatcher, findToolEntry, type ToolTable } from "../../harnesses/registry.ts";
import type { CallPart } from "../../messages/message.ts";
import type { JsonObject } from "../../util/json.ts";
import { getArgumentText, hasKey, NEW_TEXT_KEY, OLD_TEXT_KEY, parseArguments } from "./call-arguments.ts";
import { describeShellCommand } from "./describe-shell-command.ts";
import type { FileChange, PathChange } from "./digest-entry.ts";
import {
  findEditPaths,
  findPathKey,
  hasUnknownServer,
  inferToolKind,
  isUserPrompt,
  refineToolKind,
} from "./infer-tool-kind.ts";
import { formatInline } from "./json.ts";
import { findPatch, parsePatchChanges } from "./patches.ts";
import { abbreviateText } from "./text.ts";
import { classifyVerbs, isWriteOperation, splitWords, type ToolEffect } from "./tool-verbs.ts";

/** What a call does, without its large arguments. */
export interface ToolCallDescription {
  readonly tool: string;
  readonly kind: ToolKind;
  /** Differs from `kind` for a shell command that reads, searches or patches. */
  readonly toolKind: ToolKind;
  readonly effect: ToolEffect;
  /** The path, command, pattern or URL on one line, or else the abbreviated arguments. */
  readonly target: string;
  /** The name of the argument that contains `target`. */
  readonly targetKey: string | undefined;
  /** Set if the call reads or changes exactly one file. */
  readonly path?: string | undefined;
  readonly readsWholeFile?: boolean;
  /** Whether it runs tests, a build or a linter. */
  readonly isCheck?: boolean;
  /** The number of simple commands in a script. */
  readonly commandCount?: number;
  readonly changes: readonly FileChange[];
  /** For a shell command: `changes` and its other effects on paths, in order. */
  readonly pathChanges?: readonly PathChange[];
  readonly directory: string | undefined;
  /** The working directory that it sets for later calls. */
  readonly newDirectory?: string | undefined;
  /** The directory in which its script ends, which some shells keep for later calls. */
  readonly enteredDirectory?: string | undefined;
  /** Exit code 0 does not imply that every part of the command succeeded. */
  readonly masksExitCode?: boolean;
  /** Its result is a sub-agent's report. */
  readonly isDelegation: boolean;
  /** It asks the user a question. */
  readonly isQuestion: boolean;
  /** Set by the options `retainTools` and `dropTools`. */
  readonly isRetained?: boolean;
  readonly isDropped?: boolean;
  /** The running command whose further output it requests. */
  readonly polledSessionId?: string | undefined;
}

const PATH_KEYS = "file_path filePath path absolute_path notebook_path target_file filename file".split(" ");
const TARGET_KEYS: Readonly<Record<ToolKind, readonly string[]>> = {
  read: [...PATH_KEYS, "paths"],
  update: PATH_KEYS,
  delete: PATH_KEYS,
  search: ["pattern", "query", "regex", "dir_path", ...PATH_KEYS],
  shell: ["command", "cmd", "script", "commands", "input"],
  fetch: ["url", "urls", "prompt"],
  plan: ["subject"],
  skill: ["skill", "name", "skill_name"],
  other: [],
};
const RANGE_KEY = /offset|limit|line|range|^(?:head|tail|pages?)$/i;
const PARTIAL_WRITE_KEY = /^(?:operation|new_|insert|append|mode)/;
const BACKGROUND_KEY = /background$|^detach(?:ed)?$/i;
const MAX_TARGET_LENGTH = 240;
const MAX_PATH_LENGTH = 400;

/** An overlong target is cut to a quarter of the limit, because the call's input contains all of it. */
const abbreviateTarget = (text: string): string =>
  abbreviateText(text, text.length > MAX_TARGET_LENGTH ? MAX_TARGET_LENGTH / 4 : MAX_TARGET_LENGTH);

/** Long values are shortened first, so that a message's body does not displace its recipient. */
function formatArguments(args: JsonObject): string {
  const text = formatInline(args).slice(1, -1);
  if (text.length <= MAX_TARGET_LENGTH) return text;
  const fields = Object.entries(args).map(([key, value]) => [
    key,
    abbreviateText(formatInline(value), MAX_TARGET_LENGTH / 4),
  ]);
  return abbreviateText(formatInline(Object.fromEntries(fields)).slice(1, -1), MAX_TARGET_LENGTH);
}

/** Skips comments and blank lines at the start of a script. */
const findFirstLine = (argument: string): string =>
  argument
    .slice(0, 8 * MAX_TARGET_LENGTH)
    .split("\n")
    .find((line) => /^\s*[^\s#]/.test(line)) ?? argument;

const isDelegationTool = createRuleMatcher("delegationTools");
const isDirectoryTool = createRuleMatcher("directoryTools");
const isInternalTool = createRuleMatcher("internalTools");
const isQuestionTool = createRuleMatcher("questionTools");
const isQuestionCall = (name: string, args: JsonObject): boolean => isQuestionTool(name) || isUserPrompt(name, args);

/** `name` has no namespace. A shell command's effect is derived from its text instead. */
function classifyEffect(name: string, args: JsonObject, kind: ToolKind, hasTarget: boolean): ToolEffect {
  if (Object.keys(args).some((key) => args[key] === true && BACKGROUND_KEY.test(key))) return "unknown";
  if (kind === "fetch") return isWriteOperation(args.method) ? "external" : "local";
  if (kind === "update" || kind === "delete") return hasTarget ? "local" : "external";
  if (kind === "shell") return hasTarget || args.session_id || args.bash_id ? "local" : "unknown";
  if (kind !== "other" || isInternalTool(name) || isQuestionCall(name, args)) return "local";
  if (Object.values(args).some(isWriteOperation)) return "external";
  return args.method === "GET"
    ? "local"
    : classifyVerbs(splitWords(`${name} ${getArgumentText(args.action ?? args.operation).slice(0, 40)}`));
}

function inferChangeType(name: string, args: JsonObject, kind: ToolKind): FileChange["type"] {
  const type = getArgumentText(args.type);
  if (kind === "delete" || type === "delete_file") return "deleted";
  const isPartial = hasKey(args, OLD_TEXT_KEY) || hasKey(args, PARTIAL_WRITE_KEY) || /append|insert|cell/i.test(name);
  return type === "create_file" || (hasKey(args, NEW_TEXT_KEY) && !isPartial) ? "written" : "edited";
}

function describeChanges(changes: readonly FileChange[]): Partial<ToolCallDescription> {
  const paths = [...new Set(changes.map(({ path }) => path))];
  const kind = changes.length > 0 && changes.every(({ type }) => type === "deleted") ? "delete" : "update";
  const target = abbreviateText(paths.join(", "), 2 * MAX_PATH_LENGTH);
  return { kind, changes, effect: "local", target, path: paths[1] ? undefined : paths[0] };
}

/** The fields that override the default description. `argument` is the full text of the target argument. */
function describeDetails(
  { tool, kind, target, targetKey, effect, directory }: ToolCallDescription,
  args: JsonObject,
  argument: string,
): Partial<ToolCallDescription> {
  if (argument && (kind === "read" || kind === "update" || kind === "delete") && !findPatch({ argument })) {
    const path = abbreviateText(argument, MAX_PATH_LENGTH);
    if (kind === "read") return { path, target: path, readsWholeFile: !hasKey(args, RANGE_KEY) };
    return { path, target: path, changes: [{ path, type: inferChangeType(tool, args, kind) }] };
  }
  const { source, destination } = args;
  if (kind === "update" && typeof source === "string" && typeof destination === "string") {
    const changes: FileChange[] = [
      { path: abbreviateText(source, MAX_PATH_LENGTH), type: "deleted" },
      { path: abbreviateText(destination, MAX_PATH_LENGTH), type: "written" },
    ];
    if (/move/i.test(tool)) return { changes, target: changes.map(({ path }) => path).join(" to ") };
  }
  const patch = kind === "update" || kind === "shell" ? findPatch(args) : undefined;
  if (patch) return describeChanges(parsePatchChanges(patch));
  const editPaths = kind === "update" && !hasUnknownServer(tool) ? findEditPaths(args) : [];
  if (editPaths.length > 0)
    return describeChanges(editPaths.map((path) => ({ path: abbreviateText(path, MAX_PATH_LENGTH), type: "edited" })));
  if (kind === "shell" && argument) {
    const details = describeShellCommand(argument, directory);
    return details.effect === "local" ? { ...details, effect } : details;
  }
  if (kind === "search" && argument && targetKey !== "path" && typeof args.path === "string") {
    return { target: `${target} in ${abbreviateText(args.path, MAX_PATH_LENGTH)}` };
  }
  if (argument || kind === "plan") return {};
  const sessionId = kind === "shell" && !args.chars ? getArgumentText(args.session_id) : "";
  return { target: formatArguments(args), polledSessionId: sessionId || undefined };
}

export function describeToolCall(call: CallPart, tools: ToolTable | undefined): ToolCallDescription {
  const args = parseArguments(call);
  const entry = findToolEntry(call.name, tools);
  const defaultKind = entry?.kind ?? inferToolKind(call.name, args);
  const isConfigured = entry !== undefined && Object.values(tools ?? {}).includes(entry);
  const kind = isConfigured ? defaultKind : refineToolKind(defaultKind, call.name, args);
  const localName = call.name.slice(-200).replace(/^.*__/, "");
  const isFileTool = kind === "read" || kind === "update" || kind === "delete";
  const targetKey =
    (entry?.target ? [entry.target] : TARGET_KEYS[kind]).find((key) => getArgumentText(args[key])) ??
    (isFileTool ? findPathKey(args) : undefined);
  const argument = getArgumentText(args[targetKey ?? ""]).trim();
  const description: ToolCallDescription = {
    tool: abbreviateText(call.name, 80),
    kind,
    toolKind: kind,
    // An MCP server's to-do list may be shared with other people, and its files may be remote.
    effect:
      (kind === "plan" && call.name.startsWith("mcp__")) ||
      (isFileTool && kind !== "read" && !isConfigured && hasUnknownServer(call.name))
        ? "unknown"
        : classifyEffect(localName, args, kind, targetKey !== undefined),
    isDelegation: kind === "other" && (isDelegationTool(localName) || hasKey(args, /^(?:sub_?)?agent_?type$/i)),
    isQuestion: isQuestionCall(call.name, args),
    newDirectory: isDirectoryTool(localName) ? formatArguments(args) : undefined,
    target: abbreviateTarget(findFirstLine(argument)),
    targetKey,
    changes: [],
    directory: abbreviateText(getArgumentText(args.workdir ?? args.cwd), MAX_PATH_LENGTH) || undefined,
  };
  return Object.assign(description, describeDetails(description, args, argument));
}
