import type { Command, Redirect, Redirection, SyntaxNode, Word } from "unbash";
import { expandWord, getBaseName, isDynamic, joinPath, UNKNOWN_WORD } from "./shell-words.ts";
import { buildWordSet } from "./tool-verbs.ts";
import { translateCmdlet } from "./translate-cmdlet.ts";

const MAX_ARGUMENTS = 500;
const MAX_VARIABLES = 200;
const WRAPPERS = buildWordSet("sudo env time timeout nohup nice builtin command exec npx bunx pnpx uvx");
const RUNNER =
  /^(?:(?:uv|poetry|pipenv|pdm|hatch) run|(?:npm|pnpm|yarn|bundle|mise) (?:exec|dlx)|python[\d.]{0,5} -m)$/;

/** These match a wrapper's name, a space and one of its options. */
const VALUE_OPTION = /^(?:env (?:-u|--unset)|sudo (?:-[ug]|--user|--group)|timeout (?:-s|--signal))$/;
const DIRECTORY_OPTION = /^(?:env (?:-C|--chdir)|sudo (?:-D|--chdir)|uv --directory)=?(.*)$/;
const LOGIN_OPTION = /^sudo (?:-i|--login)$/;

interface CommandWords {
  readonly words: readonly string[];
  /** The directory that a wrapper such as `env -C` sets for the program. Empty if none does. */
  readonly directory: string;
}

function removeWrappers(words: readonly string[]): CommandWords {
  let start = 0;
  let directory = "";
  while (start < words.length) {
    const wrapper = getBaseName(words[start] ?? "");
    // `command -v` only locates its operands.
    if (wrapper === "command" && /^-v$/i.test(words[start + 1] ?? ""))
      return { words: ["which", ...words.slice(start + 2)], directory };
    if (RUNNER.test(`${wrapper} ${words[start + 1]}`)) start += 2;
    else if (WRAPPERS.has(wrapper)) start++;
    else break;
    while (/^(?:-|\d|\w{1,100}=)/.test(words[start] ?? "")) {
      const option = `${wrapper} ${words[start++]}`;
      const path = LOGIN_OPTION.test(option) ? UNKNOWN_WORD : DIRECTORY_OPTION.exec(option)?.[1];
      if (path !== undefined) directory = joinPath(directory, path || (words[start++] ?? ""));
      else if (VALUE_OPTION.test(option)) start++;
    }
  }
  return { words: words.slice(start), directory };
}

/**
 * Whether `redirects` send standard error to a file, a device or, with `isFiltered`, a filter that reads standard
 * output. The result then has no diagnostic.
 */
export function hidesErrors(redirects: readonly Redirection[], { isFiltered = false } = {}): boolean {
  let [isOutputHidden, isErrorHidden] = [isFiltered, false];
  for (const redirect of redirects) {
    if (redirect.type !== "Redirect" || !redirect.operator.includes(">")) continue;
    const { operator, descriptor, target } = redirect;
    const isHidden: boolean = operator === ">&" && target?.text === "1" ? isOutputHidden : target?.text !== "2";
    const stream = descriptor && "value" in descriptor ? descriptor.value : 1;
    if (stream === 1) isOutputHidden = isHidden;
    if (stream === 2 || operator.startsWith("&")) isErrorHidden = isHidden;
  }
  return isErrorHidden;
}

export const isOutputRedirect = (redirect: Redirection): redirect is Redirect & { target: Word } =>
  redirect.type === "Redirect" && redirect.target !== undefined && /^&?>[>|]?$/.test(redirect.operator);

export const findHereDocument = (redirects: readonly Redirection[]): string | undefined =>
  redirects.find((redirect) => redirect.type === "HereDoc")?.body.text;

export function getCommandWords({ name, args }: Command, variables: Map<string, string>): CommandWords {
  const words = args
    .slice(0, MAX_ARGUMENTS)
    .map((word) => (word.type === "Word" ? expandWord(word, variables) : word.text));
  if (args.length > MAX_ARGUMENTS) words.push(UNKNOWN_WORD);
  const unwrapped = removeWrappers(name ? [expandWord(name, variables), ...words] : []);
  return { ...unwrapped, words: translateCmdlet(unwrapped.words) };
}

/** Records the literal values that `command` assigns, and deletes the variables that it may set otherwise. */
export function applyAssignments({ name, prefix, args }: Command, variables: Map<string, string>): void {
  if (
    /^(?:read|unset|eval|source|\.|mapfile|getopts|let|shift)$/.test(name?.text ?? "") ||
    (name?.text === "printf" && args[0]?.text === "-v")
  )
    variables.clear();
  for (const node of name ? args : prefix) {
    if (node.type !== "Assignment") continue;
    const isScalar = node.value.type === "Word" && !node.append && !node.index;
    const value = isScalar ? expandWord(node.value, variables) : UNKNOWN_WORD;
    if (isDynamic(value) || variables.size >= MAX_VARIABLES) variables.delete(node.name);
    else variables.set(node.name, value);
  }
}

/** Whether `node` succeeds, if that is a constant. */
export function getConstantStatus(node: SyntaxNode | undefined): boolean | undefined {
  if (node?.type === "Statement") return getConstantStatus(node.command);
  if (node?.type === "CompoundList") return getConstantStatus(node.commands.at(-1));
  return /^(?:true|:|false)$/.test(getName(node)) ? getName(node) !== "false" : undefined;
}

export const getName = (node: SyntaxNode | undefined): string => (node?.type === "Command" && node.name?.text) || "";
export const isNegated = (node: SyntaxNode): boolean =>
  node.type === "Pipeline" && node.prefixes.some(({ type }) => type === "Negation");
/** Whether `node` may discard a line of its short input. */
export const isFilter = (node: SyntaxNode): boolean => !/^(?:cat|tee|head|tail)$/.test(getName(node));
/** Whether `node` may discard a line of its long input. */
export const isTruncator = (node: SyntaxNode): boolean => /^(?:head|tail)$/.test(getName(node));
export const isDirectoryChange = (node: SyntaxNode | undefined): boolean => /^(?:cd|pushd)$/.test(getName(node));

/** The scripts of the command substitutions in the values that `command` assigns. */
export const findAssignedSubstitutions = ({ prefix, args }: Command): SyntaxNode[] =>
  [...prefix, ...args]
    .flatMap((node) => (node.type === "Assignment" && node.value.type === "Word" && node.value.parts) || [])
    .flatMap((part) => (part.type === "DoubleQuoted" ? part.parts : part))
    .flatMap((part) => (part.type === "CommandExpansion" && part.script) || []);

/** The script that a shell runs, if `words` start one with `-c` or a here-document. `-n` only checks its syntax. */
export function findShellSource([name = "", ...args]: readonly string[], { redirects }: Command): string | undefined {
  if (!/^(?:ba|z)?sh$/.test(getBaseName(name))) return undefined;
  const operandIndex = args.findIndex(
    (arg, index) => !arg.startsWith("-") && !/^-[a-z]*o$/.test(args[index - 1] ?? ""),
  );
  const options = operandIndex < 0 ? args : args.slice(0, operandIndex);
  if (options.some((option) => /^-[a-z]*n/.test(option))) return undefined;
  if (options.some((option) => /^-[a-z]*c/.test(option))) return args[operandIndex];
  return (args[0] ?? "-").startsWith("-") ? findHereDocument(redirects) : undefined;
}

/** Whether the arguments of `set` enable or disable `errexit`. Undefined if they do neither. */
export function parseErrexit(args: readonly string[]): boolean | undefined {
  const flag = args.findLast((arg, index) => /^[-+][a-z]*e/.test(arg) || args[index + 1] === "errexit");
  return flag?.startsWith("-");
}
