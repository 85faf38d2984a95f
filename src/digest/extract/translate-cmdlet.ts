import { getBaseName, UNKNOWN_WORD } from "./shell-words.ts";

/** The POSIX command for each PowerShell cmdlet or cmd.exe command, in lowercase. */
const POSIX_COMMANDS = new Map(
  Object.entries({
    rm: "rm remove-item del erase",
    mv: "mv move-item move",
    "mv -T": "rename-item ren rni",
    cp: "cp copy-item copy",
    cd: "set-location push-location",
    popd: "pop-location",
    cat: "get-content",
    ls: "get-childitem",
    tee: "set-content out-file",
    "tee -a": "add-content",
  }).flatMap(([command, names]) => names.split(" ").map((name) => [name, command] as const)),
);
const VALUE_PARAMETER = /^-(?:erroraction|ea|encoding|value|inputobject|width|depth)$/i;
/** With one of these, the operands are not the files that the command affects. */
const UNTRANSLATED_PARAMETER = /^-(?:whatif|filter|include|exclude)/i;
const OTHER_PARAMETER = /^-(?:(?:literal|file)?path|destination|force|recurse|append)$/i;

/** With one of these, the cmdlet may skip a file without a diagnostic, as `rm -i` may. */
const SKIP_PARAMETER = /^-(?:confirm$|(?:erroraction|ea)[ :](?:silentlycontinue|ignore|0)$)/i;

/** The new name is relative to the item's directory. Without a path, the items come from a pipeline. */
function resolveRename([path, name]: readonly string[]): string[] {
  if (!path || !name) return [UNKNOWN_WORD, UNKNOWN_WORD];
  return [path, path.slice(0, path.lastIndexOf(getBaseName(path))) + getBaseName(name)];
}

/** Rewrites a Windows file command as its POSIX equivalent. Other commands are returned unchanged. */
export function translateCmdlet(words: readonly string[]): readonly string[] {
  const [name = ""] = words;
  const command = POSIX_COMMANDS.get(name.toLowerCase());
  if (!command) return words;
  const args = words.slice(1);
  if (args.some((arg) => UNTRANSLATED_PARAMETER.test(arg))) return [`${command}-partial`, ...args];
  if (name === command && !args.some((arg) => VALUE_PARAMETER.test(arg) || OTHER_PARAMETER.test(arg))) return words;
  const operands: string[] = [];
  const destinations: string[] = [];
  for (const [index, arg] of args.entries()) {
    const previous = args[index - 1] ?? "";
    if (/^(?:-|\/\w$)/.test(arg) || VALUE_PARAMETER.test(previous)) continue;
    (/^-(?:destination|newname)$/i.test(previous) ? destinations : operands).push(...arg.split(",").filter(Boolean));
  }
  const maySkip = args.some(
    (arg, index) => SKIP_PARAMETER.test(arg) || SKIP_PARAMETER.test(`${arg} ${args[index + 1]}`),
  );
  const options = maySkip && /^(?:rm|mv|cp)/.test(command) ? ["-i"] : [];
  const paths = [...operands, ...destinations];
  if (command === "mv -T") return ["mv", "-T", ...options, ...resolveRename(paths)];
  if (!command.startsWith("tee")) return [command, ...options, ...paths];
  const isAppended = command !== "tee" || args.some((arg) => /^-append$/i.test(arg));
  // The second operand is the content.
  return ["tee", ...(isAppended ? ["-a"] : []), ...operands.slice(0, 1)];
}
