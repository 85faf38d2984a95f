import type { Word, WordPart } from "unbash";

/** Precedes text whose value is known only at run time, such as a variable or a glob. */
export const DYNAMIC_MARKER = "\0";
/** Stands for run-time text that is not quoted, such as a command substitution. */
export const UNKNOWN_WORD = `${DYNAMIC_MARKER}…`;
export const ANY_PATH = `${DYNAMIC_MARKER}**`;

const MAX_PATH_LENGTH = 400;
const SUBSTITUTION = /[$<>]\(|\$\{(?!\w{1,100}\})|`/;
const PARENT_SEGMENT = /(?<=^|[\\/])(?!\.\.[\\/])[\w.@ -]+[\\/]\.\.(?:[\\/]|$)/;

export const isDynamic = (word: string): boolean => word.includes(DYNAMIC_MARKER);

function expandPart(part: WordPart, variables: ReadonlyMap<string, string>, isQuoted: boolean): string {
  if (part.type === "DoubleQuoted") return part.parts.map((child) => expandPart(child, variables, true)).join("");
  if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted") return part.value;
  const value = variables.get(/^\$\{?(\w+)\}?$/.exec(part.text)?.[1] ?? "");
  // The shell splits an unquoted value and expands its globs.
  const isKnown = value !== undefined && value.length <= MAX_PATH_LENGTH && (isQuoted || !/(?<!\0)[\s*?[]/.test(value));
  return isKnown ? value : DYNAMIC_MARKER + part.text;
}

/** Substitutes `variables`. Other variables and globs remain as written, each after a `DYNAMIC_MARKER`. */
export function expandWord(word: Word, variables: ReadonlyMap<string, string>): string {
  // `parts` is parsed on first use, in a time that grows with the depth of its substitutions.
  if (SUBSTITUTION.test(word.text) && !/^'[^']*'$/.test(word.text)) return UNKNOWN_WORD;
  // The parser removes the backslashes of an unquoted Windows path.
  if (/^[\w.:-]{1,100}\\(?:\.?\w|$)/.test(word.text)) return word.text.replace(/[*?$]/g, `${DYNAMIC_MARKER}$&`);
  return word.parts?.map((part) => expandPart(part, variables, false)).join("") ?? word.value;
}

/** Resolves `path` against `directory`. A `path` that starts with a variable may be absolute, and is not resolved. */
export function joinPath(directory: string, path: string): string {
  if (directory.length + path.length > MAX_PATH_LENGTH) return UNKNOWN_WORD;
  const relativePath = path.replace(/^\.(?:[\\/]|$)/, "");
  const isResolved = /^(?:[/~]|[A-Z]:|\0[$…])/i.test(path) || !directory;
  if (!isResolved && !relativePath) return directory;
  let joinedPath = isResolved ? relativePath : `${directory.replace(/[\\/]$/, "")}/${relativePath}`;
  while (joinedPath.includes("..") && PARENT_SEGMENT.test(joinedPath))
    joinedPath = joinedPath.replace(PARENT_SEGMENT, "");
  return joinedPath;
}

export const getBaseName = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? "";

export const getOperands = (args: readonly string[]): string[] => args.filter((arg) => arg && !arg.startsWith("-"));
