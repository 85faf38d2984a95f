import { parse, type SyntaxNode } from "unbash";
import { exceedsParserLimits } from "./exceeds-parser-limits.ts";
import { type ScriptState, SHELL, type VisitContext } from "./shell-script.ts";
import { DYNAMIC_MARKER } from "./shell-words.ts";

/**
 * Visits code that may not run, or that has its own `scope`. Afterwards, the variables that it changed are unknown.
 * `bindings` are the names and values of its own variables.
 */
export function visitScope(
  state: ScriptState,
  node: SyntaxNode | undefined,
  context: VisitContext,
  { scope = 0, bindings = [] as string[][] } = {},
): void {
  if (state.certainJump) return;
  const { variables, possibleJump, shell } = state;
  state.variables = new Map(variables);
  for (const [name = "", value = ""] of bindings) state.variables.set(name, value);
  if (scope === SHELL) {
    state.shell = { ...shell, trapHandlers: [] };
    visitShell(state, node, { ...context, isShellMasked: context.isMasked });
    state.shell = shell;
  } else state.visitNode(node, context);
  for (const [name, value] of variables) if (state.variables.get(name) !== value) variables.delete(name);
  const jump = Math.max(state.certainJump, state.possibleJump);
  [state.variables, state.certainJump, state.possibleJump] = [variables, 0, jump > scope ? jump : possibleJump];
}

export function visitBranch(...[state, node, context, options]: Parameters<typeof visitScope>): void {
  state.masksExitCode = true;
  visitScope(state, node, { ...context, isConditional: true }, options);
}

/** Visits the body of one shell process, and then the handlers of its traps. */
export function visitShell(state: ScriptState, node: SyntaxNode | undefined, context: VisitContext): void {
  const commandIndex = state.commands.length;
  state.visitNode(node, context);
  [state.certainJump, state.possibleJump] = [0, 0];
  for (const handler of state.shell.trapHandlers) {
    const isUnknown = state.isTruncated || handler.startsWith(DYNAMIC_MARKER) || exceedsParserLimits(handler);
    if (!isUnknown) visitBranch(state, parse(handler.replaceAll(DYNAMIC_MARKER, "")), context);
    if (!isUnknown && !state.isTruncated && !state.possibleJump) continue;
    for (const command of state.commands.slice(commandIndex)) command.isExitCodeReplaced = true;
  }
}
