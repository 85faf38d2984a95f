import type { FileChange, PathChange } from "./digest-entry.ts";
import { parseShellScript } from "./parse-shell-script.ts";
import { isFileChange } from "./path-changes.ts";
import { findFileChanges } from "./shell-file-changes.ts";
import type { SimpleCommand } from "./shell-script.ts";
import { DYNAMIC_MARKER, getOperands, isDynamic, joinPath, UNKNOWN_WORD } from "./shell-words.ts";
import { abbreviateText } from "./text.ts";
import { buildWordSet, classifyVerbs, isWriteOperation, splitWords, type ToolEffect } from "./tool-verbs.ts";

type CommandDescription = { masksExitCode: boolean; effect?: ToolEffect } & (
  | { kind: "read"; path: string; target: string; readsWholeFile: boolean }
  | { kind: "search"; target: string }
  | {
      isCheck?: boolean;
      commandCount?: number;
      changes?: FileChange[];
      pathChanges?: PathChange[];
      newDirectory?: string | undefined;
      enteredDirectory?: string | undefined;
    }
);

const MAX_SEARCH_LENGTH = 600;
const PAGERS = buildWordSet("cat nl sed head tail");
const SEARCH_COMMAND = /^(?:rg|grep|ag|fd|find|ls|tree|wc|git (?:grep|ls-files))(?: |$)/;
const CHECK_COMMAND =
  /^(?:pytest|jest|vitest|mocha|rspec|phpunit|tsc|tsgo|eslint|biome|ruff|mypy|pyright|flake8|pylint|rubocop|shellcheck|golangci-lint|make|ctest|tox|mvnw?|gradlew?|unittest|node --test|(?:go|cargo|dotnet|swift|mix|deno|bazel|zig) (?:test|build|vet|check|clippy|nextest)|(?:npm|pnpm|yarn|bun|mise|just|rake)(?: run)? (?:test|build|lint|check|compile|typecheck)[\w:-]{0,40})(?: |$)/;
/** Programs that only read, or change only what can be inspected on this machine. */
const LOCAL_PROGRAMS = buildWordSet(`
  : [ ag awk basename cat chmod cmp column cp cut date df diff dirname du echo exit export false fd file find gofmt grep
  gzip head jq ln ls lsof mkdir mktemp mv nl od perl prettier printenv printf ps pwd read realpath rg rm rmdir sed seq set
  sleep sort source stat strings tail tar tee test touch tr tree true type uname uniq unset unzip wait wc which whoami
  xargs xxd yq`);
/** Programs whose effect depends on the script or task that they run. */
const INTERPRETER =
  /^(?:python[\d.]{0,5}|node|tsx|deno|bun|ruby|php|(?:ba|z)?sh|go|cargo|npm|pnpm|yarn|make|just|mise|uv|pip3?)$/;
/** Git commands that change the remotes or the settings, which neither the list of files nor `git status` shows. */
const GIT_CONFIG_CHANGE =
  /^(?:-C \S+ )?(?:remote (?:add|set-url|remove|rm|rename)|config (?:--global |--local )?[\w.-]+\.\w+ \S+)(?: |$)/;
/** Git commands that discard or move work. */
const GIT_DISCARD =
  /^(?:-C \S+ )?(?:reset (?:\S+ )?--hard|clean|revert|rebase|restore \.|checkout (?:-- )?\.|branch -[dD]|stash (?:drop|clear)|worktree (?:add|remove))(?: |$)/;
const DESTRUCTIVE_SUBCOMMANDS = buildWordSet("delete destroy drop flush prune purge rm truncate unpublish");
const HTTP_BODY_FLAG = /^(?:-[dFT]|--(?:data|form|json|upload-file|post-)|-X(?:POST|PUT|PATCH|DELETE))/;

const formatCommand = ({ program, args }: SimpleCommand): string => [program, ...args.slice(0, 3)].join(" ");

function classifyEffect(command: SimpleCommand): ToolEffect {
  const { program, args } = command;
  // The file list cannot name what these delete.
  const hasDynamicOperand = program === "rm" && args.some(isDynamic);
  if (hasDynamicOperand || (/^(?:find|xargs)$/.test(program) && args.some((arg) => /^(?:rm|-delete)$/.test(arg))))
    return "unknown";
  if (!program || LOCAL_PROGRAMS.has(program) || args.includes("--help") || args.at(-1) === "--version") return "local";
  if (program === "git") {
    if (args.slice(0, 3).some((arg) => /^(?:push|send-email)$/.test(arg))) return "external";
    const prefix = args.slice(0, 5).join(" ");
    return GIT_CONFIG_CHANGE.test(prefix) || GIT_DISCARD.test(prefix) ? "unknown" : "local";
  }
  if (args.some(isWriteOperation)) return "external";
  if (program === "curl" || program === "wget")
    return args.some((arg) => HTTP_BODY_FLAG.test(arg)) ? "external" : "local";
  const subcommands = getOperands(args).filter((arg) => /^[\w./:-]{1,100}$/.test(arg));
  const effect = classifyVerbs([program, ...subcommands.slice(0, 3)].flatMap(splitWords));
  if (CHECK_COMMAND.test(formatCommand(command)) && !/^(?:make|mvnw?|gradlew?)$/.test(program)) return "local";
  if (subcommands.slice(0, 4).some((word) => DESTRUCTIVE_SUBCOMMANDS.has(word))) return "external";
  if (INTERPRETER.test(program) || CHECK_COMMAND.test(program)) return effect === "unknown" ? "local" : effect;
  // A verb in a path or a resource name is no evidence that the command only reads.
  const plainWords = subcommands.slice(0, 3).filter((word) => !/[./]/.test(word));
  return effect === "local" ? classifyVerbs([program, ...plainWords].flatMap(splitWords)) : effect;
}

/** The file that a pipeline of pagers prints, if it is exactly one. */
function findPrintedFile(commands: readonly SimpleCommand[]): string | undefined {
  const [first] = commands;
  if (!first || !commands.every(({ program, args }) => PAGERS.has(program) && (program !== "sed" || args[0] === "-n")))
    return undefined;
  const operands = getOperands(first.args).filter((operand) => !/^(?:\+?\d+|[\d,$p; ]+p)$/.test(operand));
  const path = operands.length === 1 ? joinPath(first.programDirectory, operands[0] ?? "") : UNKNOWN_WORD;
  return /[\0\n\r]/.test(path) ? undefined : path;
}

/** The fields that override the default description of a shell call. */
export function describeShellCommand(source: string, baseDirectory = ""): CommandDescription {
  const script = parseShellScript(source);
  if (!script) return { masksExitCode: true, effect: "unknown" };
  const { commands, directory, masksExitCode, startsJob } = script;
  const allChanges = commands.flatMap((command) => findFileChanges(command, baseDirectory));
  // The file list cannot name these changes, so the command is retained instead.
  const pathChanges = allChanges.filter(({ path }) => !path.endsWith("…"));
  const hasUnnamedChange = allChanges.some((change) => isFileChange(change) && change.path.endsWith("…"));
  const changes = pathChanges.filter(isFileChange);
  const effects = commands.map(classifyEffect);
  const effect = effects.includes("external")
    ? "external"
    : effects.includes("unknown") || startsJob || hasUnnamedChange
      ? "unknown"
      : "local";
  // After a leading `cd`, the directory is usually meant for this command alone.
  const newDirectory =
    directory === (commands.at(-1)?.directory ?? "") ? undefined : directory.replaceAll(DYNAMIC_MARKER, "");
  const [first] = commands;
  const isQuery = first && changes.length === 0 && effect === "local" && !newDirectory;
  if (isQuery && commands.slice(1).every(({ isPiped, program }) => isPiped && program !== "xargs")) {
    const path = findPrintedFile(commands);
    const readsWholeFile = first.program === "cat" && commands.length === 1;
    if (path) return { kind: "read", path, target: path, readsWholeFile, masksExitCode };
    if (SEARCH_COMMAND.test(formatCommand(first)) && !first.args.some((arg) => /^-(?:delete|exec)/.test(arg))) {
      return { kind: "search", target: abbreviateText(source, MAX_SEARCH_LENGTH), masksExitCode };
    }
  }
  const isCheck = commands.some((command) => CHECK_COMMAND.test(formatCommand(command)));
  return {
    isCheck,
    commandCount: commands.length,
    changes,
    pathChanges,
    effect,
    masksExitCode,
    newDirectory,
    enteredDirectory: directory || undefined,
  };
}
