import type { Redirection } from "unbash";
import { ignoresFileErrors } from "./reports-failure.ts";
import { findHereDocument, hidesErrors, isOutputRedirect } from "./shell-nodes.ts";
import type { FailureEvidence, ScriptState, VisitContext } from "./shell-script.ts";
import { expandWord, getBaseName, joinPath } from "./shell-words.ts";

/** Whether the result omits the diagnostics of a command that has `redirects`. */
export const isSilenced = ({ shell }: ScriptState, redirects: readonly Redirection[], context: VisitContext): boolean =>
  shell.hidesErrors || context.hidesErrors || hidesErrors(redirects, context);

/** Appends a command to `state.commands`, with the evidence that would show its failure. */
export function addCommand(
  state: ScriptState,
  [name = "", ...args]: readonly string[],
  redirects: readonly Redirection[],
  context: VisitContext,
): void {
  const { commands, shell, variables } = state;
  const { isConditional, isPiped } = context;
  const program = getBaseName(name);
  const isMasked = context.isMasked || ignoresFileErrors(program, args);
  const findEvidence = (isSilent: boolean): FailureEvidence =>
    !isSilent ? "diagnostic" : isMasked ? "none" : "exit-code";
  // The shell reports a failed redirection to the standard error that the earlier ones have set.
  let isShellSilent = isSilenced(state, [], context);
  const outputs = redirects.flatMap((redirect) => {
    const failureEvidence = findEvidence(isShellSilent);
    isShellSilent ||= hidesErrors([redirect], context);
    if (!isOutputRedirect(redirect)) return [];
    const isAppended = redirect.operator.endsWith(">>");
    return { path: expandWord(redirect.target, variables), isAppended, failureEvidence };
  });
  state.masksExitCode ||= isMasked;
  commands.push({
    program,
    args,
    outputs,
    input: findHereDocument(redirects) ?? ((isPiped && commands.at(-1)?.input) || ""),
    directory: shell.directory,
    programDirectory: joinPath(shell.directory, context.programDirectory ?? ""),
    requiresExitCode: shell.mayHaveExited || context.requiresExitCode === true,
    failureEvidence: findEvidence(isSilenced(state, redirects, context)),
    isConditional,
    isPiped,
  });
}
