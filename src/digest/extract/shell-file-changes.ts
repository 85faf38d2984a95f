import type { PathChange } from "./digest-entry.ts";
import { findGitChanges } from "./find-git-changes.ts";
import { findScriptWrites } from "./find-script-writes.ts";
import { buildChanges, isFileChange, markUnconfirmed } from "./path-changes.ts";
import { editsInPlace } from "./reports-failure.ts";
import type { FailureEvidence, SimpleCommand } from "./shell-script.ts";
import {
  ANY_PATH,
  DYNAMIC_MARKER,
  getBaseName,
  getOperands,
  isDynamic,
  joinPath,
  UNKNOWN_WORD,
} from "./shell-words.ts";

/** Devices, multiline words, and the internal files that Git recreates. */
const UNLISTED_PATH = /^\/dev\/|^(?:NUL|nul|\0\$null)$|[\n\r]|(?:^|\/)\.git\/(?!hooks|config|info)./;

const MAX_SEARCH_NAMES = 10;
const SCRIPT_INTERPRETER = /^(?:python[\d.]{0,5}|node|tsx|deno|bun|ruby|php)$/;

/** The files that `cp` or `mv` creates. If `destination` could be a file or a directory, only it is certain to change. */
function findDestinations(sources: readonly string[], destination: string): string[] {
  const isDirectory = sources.length > 1 || /(?:^|[\\/])\.{0,2}$/.test(destination);
  const isFileName = isDynamic(destination) || /.\./.test(getBaseName(destination));
  return isDirectory || (!isFileName && sources.some(isDynamic))
    ? sources.map((path) => (getBaseName(path) === "." ? destination : joinPath(destination, `./${getBaseName(path)}`)))
    : [destination];
}

const hasOption = (args: readonly string[], option: RegExp): boolean => args.some((arg) => option.test(arg));

/** The value of the option `-t` of `cp` or `mv`. */
const findTargetDirectory = (args: readonly string[]): string | undefined =>
  args.find((_, index) => /^-(?:[a-z]{0,5}t|-target-directory)$/.test(args[index - 1] ?? "")) ??
  args.find((arg) => arg.startsWith("--target-directory="))?.replace(/^.*?=/, "");

/** The operands of `sed` or `perl`, without the script. */
function findEditedFiles(args: readonly string[]): string[] {
  const isScriptFlag = (arg = ""): boolean => /^-(?:\w{0,8}e|f|-expression|-file)$/.test(arg);
  const operands = getOperands(args.filter((_, index) => !isScriptFlag(args[index - 1])));
  const hasScriptOption = args.some((arg) => isScriptFlag(arg) || /^-(?:e.|-expression=|-file=)/.test(arg));
  return hasScriptOption ? operands : operands.slice(operands[0]?.match(/^\.\w+$/) ? 2 : 1);
}

/** The globs for the files that `find` selects. */
function findSearchPatterns(args: readonly string[]): string[] {
  const root = getOperands(args.slice(0, 1))[0] ?? "";
  const names = args.filter((_, index) => /^-i?name$/.test(args[index - 1] ?? ""));
  const isNegated = args.some(
    (arg, index) => arg === "-prune" || (/^(?:-not|!)$/.test(arg) && !/^-i?path$/.test(args[index + 1] ?? "")),
  );
  if (names.length > 0 && !isNegated)
    return names.slice(0, MAX_SEARCH_NAMES).map((name) => joinPath(root, `${ANY_PATH}/${name}`));
  return [args.includes("-empty") ? UNKNOWN_WORD : joinPath(root, ANY_PATH)];
}

/** The changes of `find` to the files that match `pattern`. */
function findSearchChanges(args: readonly string[], pattern: string): PathChange[] {
  if (args.includes("-delete")) return buildChanges([pattern], "deleted");
  const start = args.findIndex((arg) => /^-exec(?:dir)?$/.test(arg)) + 1;
  const end = args.findIndex((arg) => arg === ";" || arg === "+");
  const [program = "", ...operands] = args
    .slice(start, end)
    .map((arg) => (arg.includes("{}") ? arg.replace("{}", () => pattern) : arg));
  return start > 0 && program !== "find" ? findOperandChanges(program, operands).flatMap(markUnconfirmed) : [];
}

function findCopyChanges(program: "cp" | "mv", args: readonly string[]): PathChange[] {
  const sources = getOperands(args);
  const target = findTargetDirectory(args);
  if (target && sources.includes(target)) sources.splice(sources.indexOf(target), 1);
  const destination = target ? `${target}/` : (sources.pop() ?? "");
  // `cp -r a out/` creates `out` itself as the copy, unless `out` exists.
  const mayCreateDirectory = !target && sources.length === 1 && /[^.][\\/]$/.test(destination);
  const isDestinationOnly =
    hasOption(args, /^-(?:[a-z]{0,5}T|-no-target-directory$|-parents$)/) ||
    (mayCreateDirectory && hasOption(args, /^-(?:[a-z]{0,5}[aRr]|-recursive$|-archive$)/));
  const changes = [
    ...buildChanges(program === "mv" ? sources : [], "deleted"),
    ...buildChanges(isDestinationOnly ? [destination] : findDestinations(sources, destination), "written"),
  ];
  // Without a source, a cmdlet receives its files from a pipeline.
  const maySkip = sources.length === 0 || hasOption(args, /^-(?:[a-z]{0,5}[inu]|-(?:no-clobber|update|interactive))/);
  return maySkip ? changes.flatMap(markUnconfirmed) : changes;
}

function findOperandChanges(program: string, args: readonly string[]): PathChange[] {
  const operands = getOperands(args);
  if (args.includes("--help")) return [];
  switch (program) {
    case "find":
      return findSearchPatterns(args).flatMap((pattern) => findSearchChanges(args, pattern));
    case "xargs":
      return args.some((arg) => /^(?:rm|mv|cp|unlink|tee|-p?i|--in-place|--write)$/.test(arg))
        ? buildChanges([UNKNOWN_WORD], "edited")
        : [];
    case "mkdir":
    case "touch":
      return buildChanges(operands, "created");
    case "git":
      return args.lastIndexOf("-C") > 8 ? [] : findGitChanges(args, findOperandChanges);
    case "rm":
    case "unlink":
      return hasOption(args, /^-(?:[a-z]{0,5}i|-interactive$)/)
        ? buildChanges(operands, "deleted").flatMap(markUnconfirmed)
        : buildChanges(operands, "deleted");
    case "truncate":
      return buildChanges(
        getOperands(args.filter((_, index) => !/^-(?:[sr]|-size)$/.test(args[index - 1] ?? ""))),
        "edited",
      );
    case "tee":
      return buildChanges(operands, args.includes("-a") || args.includes("--append") ? "edited" : "written");
    case "sed":
    case "perl":
      return editsInPlace(args) ? buildChanges(findEditedFiles(args), "edited") : [];
    case "cp":
    case "mv":
      return findCopyChanges(program, args);
    default:
      return [];
  }
}

/** The files that `command` changes if its script succeeds in `baseDirectory`. A dynamic path is unconfirmed. */
export function findFileChanges(command: SimpleCommand, baseDirectory: string): PathChange[] {
  const { program, args, outputs, input } = command;
  const resolveChanges = (changes: PathChange[], directory: string, evidence: FailureEvidence): PathChange[] => {
    const requiresExitCode = command.requiresExitCode || evidence === "exit-code";
    const isUncertain =
      command.isConditional || evidence === "none" || (requiresExitCode && command.isExitCodeReplaced);
    return changes
      .filter(({ path }) => !UNLISTED_PATH.test(path))
      .map(({ path, type }) => ({ path: joinPath(baseDirectory, joinPath(directory, path)), type }))
      .filter(({ path }) => !UNLISTED_PATH.test(path))
      .flatMap((change) => (isUncertain || isDynamic(change.path) ? markUnconfirmed(change) : change))
      .map(
        ({ path, type }): PathChange => ({
          path: path.replaceAll(DYNAMIC_MARKER, ""),
          type,
          ...(requiresExitCode && { requiresExitCode: true }),
        }),
      )
      .filter((change) => change.path || (change.type !== "created" && !isFileChange(change)));
  };
  const redirections = outputs.flatMap(({ path, isAppended, failureEvidence }) =>
    resolveChanges([{ path, type: isAppended ? "edited" : "written" }], command.directory, failureEvidence),
  );
  const scriptPaths = SCRIPT_INTERPRETER.test(program) ? findScriptWrites([...args, input].join("\n")) : [];
  const programChanges = [...findOperandChanges(program, args), ...buildChanges(scriptPaths, "unconfirmed")];
  return [...redirections, ...resolveChanges(programChanges, command.programDirectory, command.failureEvidence)];
}
