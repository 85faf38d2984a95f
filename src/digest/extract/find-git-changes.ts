import type { PathChange } from "./digest-entry.ts";
import { buildChanges } from "./path-changes.ts";
import { ANY_PATH, getOperands, joinPath } from "./shell-words.ts";

/** The closest path that contains all that `git stash` is limited to. The operands of `save` are a message. */
function findStashedPath([subcommand, ...args]: readonly string[]): string {
  const operands =
    subcommand === "push" ? args : args.includes("--") || subcommand === "--" ? args.slice(args.indexOf("--") + 1) : [];
  const paths = getOperands(operands.filter((_, index) => !/^(?:-\w?m|--message)$/.test(operands[index - 1] ?? "")));
  const [first = [], ...others] = paths.map((path) => path.split("/"));
  const end = first.findIndex(
    (segment, index) => /[\0*?:]/.test(segment) || others.some((other) => other[index] !== segment),
  );
  return first.slice(0, end < 0 ? undefined : end).join("/") || ".";
}

/** `findProgramChanges` is called for `git rm` and `git mv`. */
export function findGitChanges(
  [subcommand = "", ...args]: readonly string[],
  findProgramChanges: (program: string, args: readonly string[]) => PathChange[],
): PathChange[] {
  if (subcommand === "-C")
    return findGitChanges(args.slice(1), findProgramChanges).map(({ path, type }) => ({
      path: joinPath(args[0] ?? "", path),
      type,
    }));
  if (subcommand === "commit") return buildChanges(["."], "committed");
  const isIndexOnly = args.some((arg) => /^(?:--cached|--staged|-S)$/.test(arg)) && !args.includes("--worktree");
  if (isIndexOnly || args.some((arg) => /^-(?:-dry-run|[a-z]{0,5}n[a-z]{0,5})$/i.test(arg))) return [];
  const separatorIndex = args.indexOf("--");
  const paths = getOperands(
    args.slice(separatorIndex + 1).filter((_, index, rest) => !/^(?:-s|--source)$/.test(rest[index - 1] ?? "")),
  );
  switch (subcommand) {
    case "rm":
    case "mv":
      return findProgramChanges(subcommand, args);
    case "clone":
    case "submodule":
      return subcommand === "clone" || args[0] === "add" ? buildChanges(paths.slice(-1), "created") : [];
    case "clean": {
      const roots = paths.length === 0 || args.includes("-e") ? ["."] : paths;
      const patterns = roots.map((root) => (/^\.?$|\/$/.test(root) ? joinPath(root, ANY_PATH) : root));
      return [...buildChanges(roots, "discarded"), ...buildChanges(patterns, "unconfirmed")];
    }
    case "apply":
      return args.includes("-R") || args.includes("--reverse") ? buildChanges(["."], "discarded") : [];
    case "revert":
    case "reset":
      if (subcommand === "reset" && !args.includes("--hard")) return [];
      // Another revision also undoes committed changes.
      return subcommand === "reset" && (paths[0] ?? "HEAD") === "HEAD"
        ? buildChanges(["."], "discarded")
        : buildChanges(["**"], "invalidated");
    case "stash":
      if (/^(?:pop|apply)$/.test(args[0] ?? "")) return buildChanges(["."], "unstashed");
      if (!/^(?:push|save|-.*|)$/.test(args[0] ?? "")) return [];
      return buildChanges([findStashedPath(args)], "stashed");
    case "checkout":
    case "restore": {
      if (/^-(?:b|B|-orphan)$/.test(args.find((arg) => arg !== "-q") ?? "")) return [];
      const hasSource = args.some((arg) => /^(?:-s$|--source|--ours|--theirs)/.test(arg));
      const fileType =
        hasSource || (separatorIndex > 0 && !/^(?:HEAD$|-)/.test(args[separatorIndex - 1] ?? ""))
          ? "written"
          : "reverted";
      // Without `--`, an operand of `checkout` may be a branch. A path without an extension may be a directory.
      const hasPaths = subcommand === "restore" || separatorIndex >= 0;
      return paths.map((path) => ({ path, type: hasPaths && /\.\w+$/.test(path) ? fileType : "discarded" }));
    }
    default:
      return [];
  }
}
