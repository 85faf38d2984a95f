import { parseErrexit } from "./shell-nodes.ts";
import { FUNCTION, LOOP, type ScriptState, SHELL, type VisitContext } from "./shell-script.ts";
import { joinPath, UNKNOWN_WORD } from "./shell-words.ts";

const JUMP_SCOPES = new Map(Object.entries({ break: LOOP, continue: LOOP, return: FUNCTION, exit: SHELL }));
/** These may end the shell, or change what a later command does, in a way that the traversal does not follow. */
const OPAQUE_COMMAND =
  /^(?:(?:eval|source|\.|alias|enable|hash -p|unset -f) |set (?:-\S+ )*(?:-[a-z]*[nt]|noexec)|kill (?:-\S+ )*(?:0|\0\$\$|\0\$BASHPID) )/;
/** By convention, these files only set variables. */
const ENVIRONMENT_SETUP = /^(?:source|\.) \S*(?:activate|env(?:\.\w+)?|rc|profile|(?:nvm|conda)\.sh|setup\.bash) /;

export function changeDirectory(
  state: ScriptState,
  [name, operand = "~"]: readonly string[],
  context: VisitContext,
): void {
  const { shell } = state;
  let directory = operand.startsWith("-") ? UNKNOWN_WORD : joinPath(shell.directory, operand);
  if (name === "pushd") shell.directoryStack = [...shell.directoryStack, shell.directory];
  if (name === "popd") {
    directory = shell.directoryStack.at(-1) ?? UNKNOWN_WORD;
    shell.directoryStack = shell.directoryStack.slice(0, -1);
  } else if (operand === "-") directory = shell.previousDirectory;
  [shell.previousDirectory, shell.directory] = [shell.directory, context.isConditional ? UNKNOWN_WORD : directory];
  // After a failure without a diagnostic, the later commands are skipped, or run in the previous directory.
  if (context.hidesErrors && context.isMasked) state.possibleJump = SHELL;
  else shell.mayHaveExited ||= context.hidesErrors === true;
}

/** Applies the effect of the command `words` on which later commands run. */
export function applyShellBuiltin(state: ScriptState, words: readonly string[], context: VisitContext): void {
  const { shell } = state;
  const [name = "", ...args] = words;
  const errexit = name === "set" ? parseErrexit(args) : undefined;
  if (errexit !== undefined) shell.exitsOnError = errexit || (context.isConditional && shell.exitsOnError === true);
  if (name === "trap") {
    const [handler = "-", ...conditions] = args[0] === "--" ? args.slice(1) : args;
    if (/^[^-]/.test(handler)) shell.trapHandlers = [...shell.trapHandlers, handler];
    shell.hasErrorTrap ||= conditions.some((condition) => /^ERR$/i.test(condition));
    if (conditions.some((condition) => /^(?:DEBUG|RETURN)$/i.test(condition))) state.possibleJump = SHELL;
  }
  const prefix = `${words
    .slice(0, 4)
    .map((word) => word.slice(-100))
    .join(" ")} `;
  if (OPAQUE_COMMAND.test(prefix) && !ENVIRONMENT_SETUP.test(prefix)) state.possibleJump = SHELL;
  const jump = JUMP_SCOPES.get(name) ?? 0;
  // Outside a function, `return` ends the script only in some shells.
  if (jump === FUNCTION && !context.isInFunction) state.possibleJump = SHELL;
  else state.certainJump = Math.max(state.certainJump, jump);
}
