/**
 * Output that names a source once, above its lines: the files of `head` and `tail`, the matches of `rg --heading` or a
 * linter, the directories of `ls -R`, and the commits of `git log`.
 */
export type GroupKind = "file" | "matches" | "directory" | "commit";

const FILE_HEADER = /^==> .{1,400} <==$/;
const COMMIT_HEADER = /^commit [\da-f]{40}/;
const DIRECTORY_HEADER = /^(?:[\w.@~-]{1,300}|[\w.@~-]{0,100}\/[^:]{0,300}):$/;
const PATH = /^(?:File: .{1,400}|(?:[A-Z]:)?(?:[\p{L}\d_./\\@~+()[\]-]{1,300}|[^\s:][^:]{0,300}\.[a-z]\w{0,7}))$/u;
/** A line number, as opposed to a date or a time. */
const MATCH_ROW = /^(?: {0,8}L?\d{1,7}:(?!\d\d:\d\d\b)|\d{1,7}-(?!\d\d-))/;

/** Whether a blank line ends a group of `kind`. Other groups end at the next header. */
export const endsAtBlankLine = (kind: GroupKind): boolean => kind === "matches" || kind === "directory";

/** The kind of group that `line` starts, if any. */
export function findGroupKind(line: string, getNextLine: () => string): GroupKind | undefined {
  if (FILE_HEADER.test(line)) return "file";
  if (COMMIT_HEADER.test(line)) return "commit";
  if (line.endsWith(":")) return DIRECTORY_HEADER.test(line) ? "directory" : undefined;
  return !/^(?:\d+[:-]|-+$)/.test(line) && PATH.test(line) && MATCH_ROW.test(getNextLine()) ? "matches" : undefined;
}
