import type { SimpleCommand } from "./shell-script.ts";
import { buildWordSet } from "./tool-verbs.ts";

/** These fail without output, so nothing shows whether the command after `&&` ran. */
const CONDITIONS = buildWordSet("[ test false grep rg cmp diff which type pgrep");
/** These rarely fail, and print a diagnostic if they do. */
const RELIABLE_PROGRAMS = buildWordSet(
  ": true set trap cd pushd mkdir echo printf cat cp mv rm sed tee touch chmod export",
);
/** An argument that may make one of them fail without a diagnostic. `q` gives `sed` an exit code, or closes its pipe. */
const SILENT_ARGUMENTS = new Map([
  ["sed", /(?<![a-z_]{2})q[ \t\d]{0,20}(?:[;}#]|$)|^-(?:[nrsz]*f|-file)|^\0/im],
  ["chmod", /^-(?:[cRv]*f|-silent|-quiet)/],
  ...["cp", "mv"].map((program) => [program, /^-(?:[a-z]{0,5}[in]|-no-clobber|-interactive)/] as const),
]);
/** These print a diagnostic that is recognized only in a short result. */
const REPORTING_COMMAND = /^(?:ls|wc|git (?:add|branch|checkout|diff|log|mv|restore|rm|status|submodule|switch)) /;
const STATUS_OPTION = /^--(?:quiet|exit-code|check|no-index)$/;

/** Whether the result shows a failure of a command. With `endsScript`, no output follows that failure. */
function reportsFailure({ program, args, failureEvidence }: SimpleCommand, endsScript: boolean): boolean {
  if (failureEvidence !== "diagnostic" || args.some((arg) => SILENT_ARGUMENTS.get(program)?.test(arg))) return false;
  if (RELIABLE_PROGRAMS.has(program || "true")) return true;
  return endsScript && REPORTING_COMMAND.test(`${program} ${args[0]} `) && !args.some((arg) => STATUS_OPTION.test(arg));
}

/** Whether one of `commands` may fail without a diagnostic that the digest recognizes. */
export const mayFailSilently = (commands: readonly SimpleCommand[], endsScript: boolean): boolean =>
  !commands.every((command) => reportsFailure(command, endsScript));

export const endsWithCondition = (commands: readonly SimpleCommand[]): boolean =>
  CONDITIONS.has(commands.at(-1)?.program ?? "");

/** Whether `args` make `sed` or `perl` edit its operands. */
export const editsInPlace = (args: readonly string[]): boolean =>
  args.some((arg) => /^-(?:[\dEnpr]{0,5}i|-in-place)/.test(arg));

/** Whether `program` exits with 0 even if it cannot change a file. */
export const ignoresFileErrors = (program: string, args: readonly string[]): boolean =>
  program === "perl" && editsInPlace(args);
