import type { Agent } from "./agent.ts";

const INFORMATION_FLAG_PATTERN = /^(?:--help|--version|-[hvV])$/;

/** Returns the index of `--`, after which no argument is a flag. */
const findFlagsEnd = (args: readonly string[]): number => (args.includes("--") ? args.indexOf("--") : args.length);

/** Splits `args` into the values of the flag `names`, as `--name VALUE`, `--name=VALUE` or `-nVALUE`, and the rest. */
export function extractFlag(args: readonly string[], ...names: string[]): { values: string[]; otherArgs: string[] } {
  const [values, otherArgs]: [string[], string[]] = [[], []];
  const endIndex = findFlagsEnd(args);
  const prefixes = names.flatMap((name) => (name.startsWith("--") ? `${name}=` : [`${name}=`, name]));
  for (let index = 0; index < endIndex; index++) {
    const arg = args[index] ?? "";
    const prefix = prefixes.find((candidate) => arg.startsWith(candidate));
    if (names.includes(arg) && index + 1 < endIndex) values.push(args[++index] ?? "");
    else if (prefix) values.push(arg.slice(prefix.length));
    else otherArgs.push(arg);
  }
  return { values, otherArgs: [...otherArgs, ...args.slice(endIndex)] };
}

/** Adds `flags` after the user's, so that they take precedence. */
export function appendFlags(args: readonly string[], flags: readonly string[]): string[] {
  return args.toSpliced(findFlagsEnd(args), 0, ...flags);
}

/** Whether `args` select one of the agent's `managementCommands`, its help or its version. */
export function isManagementCommand({ managementCommands = [], valueFlags }: Agent, args: readonly string[]): boolean {
  const { otherArgs } = extractFlag(args.slice(0, findFlagsEnd(args)), ...(valueFlags ?? []));
  // Without `valueFlags`, a word after a flag may be that flag's value.
  const subcommand = valueFlags ? otherArgs.find((arg) => !arg.startsWith("-")) : otherArgs[0];
  return managementCommands.includes(subcommand ?? "") || INFORMATION_FLAG_PATTERN.test(otherArgs[0] ?? "");
}
