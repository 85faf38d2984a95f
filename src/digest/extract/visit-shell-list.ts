import type { AndOr, Statement, SyntaxNode } from "unbash";
import { endsWithCondition, mayFailSilently } from "./reports-failure.ts";
import { getConstantStatus, isDirectoryChange, isNegated } from "./shell-nodes.ts";
import { type ScriptState, SHELL, type VisitContext } from "./shell-script.ts";
import { visitBranch, visitScope } from "./visit-shell-scope.ts";

/** `set -e` applies to these statements as a whole. In the others it applies to the nested statements. */
const SIMPLE_STATEMENT = /Command$|^(?:Pipeline|Subshell|Redirected)$/;

/** `set -e` and `trap … ERR` ignore a failure after `!`, before `&&` or `||`, or in the clause of a branch. */
function applyErrexit(state: ScriptState, node: SyntaxNode, commandIndex: number, context: VisitContext): void {
  const { exitsOnError, hasErrorTrap } = state.shell;
  if (!(exitsOnError || hasErrorTrap) || context.isClause || isNegated(node) || !SIMPLE_STATEMENT.test(node.type))
    return;
  const commands = state.commands.slice(commandIndex);
  if (!mayFailSilently(commands, !context.isShellMasked)) return;
  if (context.isShellMasked || endsWithCondition(commands)) state.possibleJump = SHELL;
  else state.shell.mayHaveExited = true;
}

export function visitStatement(state: ScriptState, { command, background }: Statement, context: VisitContext): void {
  if (background) {
    state.startsJob = state.masksExitCode = true;
    // The result may precede the later commands of a job.
    const isConditional = context.isConditional || !/^(?:Command|Pipeline)$/.test(command.type);
    visitScope(state, command, { ...context, isMasked: true, isConditional }, { scope: SHELL });
    return;
  }
  const commandIndex = state.commands.length;
  state.visitNode(command, context);
  if (state.shell.exitsOnError && !context.isClause && getConstantStatus(command) === false) state.certainJump = SHELL;
  else applyErrexit(state, command, commandIndex, context);
}

/** Visits the commands that `&&` and `||` join. */
export function visitAndOr(state: ScriptState, node: AndOr, context: VisitContext): void {
  const lastFallbackIndex = node.operators.lastIndexOf("||");
  let isGuarded = false;
  let { requiresExitCode = false } = context;
  let status: boolean | undefined;
  for (const [index, child] of node.commands.entries()) {
    const isFallback = node.operators[index - 1] === "||";
    if (status === isFallback) continue;
    const commandIndex = state.commands.length;
    const previousJump = state.possibleJump;
    const hasFallback = index <= lastFallbackIndex;
    if (isGuarded || isFallback || (hasFallback && !isDirectoryChange(child))) visitBranch(state, child, context);
    else state.visitNode(child, { ...context, requiresExitCode, isMasked: context.isMasked || hasFallback });
    if (child === node.commands.at(-1)) applyErrexit(state, child, commandIndex, context);
    // A `cd` is assumed to succeed, so `cd x || exit` does not end the script.
    if (isFallback && isDirectoryChange(node.commands[index - 1])) state.possibleJump = previousJump;
    // After a command that may be skipped, the status is known only if both cases agree.
    const childStatus = getConstantStatus(child);
    status = index === 0 || status !== undefined || childStatus === isFallback ? childStatus : undefined;
    const commands = state.commands.slice(commandIndex);
    const isUnreliable = mayFailSilently(commands, !context.isMasked);
    requiresExitCode ||= isUnreliable;
    isGuarded ||= endsWithCondition(commands) || (context.isMasked && isUnreliable);
  }
}
