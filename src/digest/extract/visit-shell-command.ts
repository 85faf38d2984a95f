import { type Command, parse } from "unbash";
import { addCommand, isSilenced } from "./add-shell-command.ts";
import { applyShellBuiltin, changeDirectory } from "./apply-shell-builtin.ts";
import { exceedsParserLimits } from "./exceeds-parser-limits.ts";
import {
  applyAssignments,
  findAssignedSubstitutions,
  findShellSource,
  getCommandWords,
  getName,
  hidesErrors,
  isOutputRedirect,
  parseErrexit,
} from "./shell-nodes.ts";
import { FUNCTION, type ScriptState, SHELL, type VisitContext } from "./shell-script.ts";
import { expandWord, isDynamic, joinPath } from "./shell-words.ts";
import { visitScope } from "./visit-shell-scope.ts";

const MAX_NESTED_SHELL_DEPTH = 12;

/** Visits a call of a function, a builtin, a nested shell or a program. */
export function visitCommand(state: ScriptState, node: Command, context: VisitContext): void {
  // A command such as `export` replaces the exit code of its substitutions, and so does a later substitution.
  const substitutions = findAssignedSubstitutions(node);
  const isMasked = context.isMasked || node.name !== undefined || substitutions.length > 1;
  for (const substitution of substitutions) visitScope(state, substitution, { ...context, isMasked }, { scope: SHELL });
  const { shell, variables } = state;
  const { words, directory } = getCommandWords(node, variables);
  const innerContext = { ...context, hidesErrors: isSilenced(state, node.redirects, context) };
  const calledName = node.name && expandWord(node.name, variables);
  const definition = shell.functions.findLast(({ name }) => name === calledName);
  if (definition) {
    if (node.redirects.length > 0) addCommand(state, [], node.redirects, context);
    const isConditional = context.isConditional || definition.isConditional;
    const bindings = words.slice(0, 10).map((word, index) => [String(index), word]);
    const functionContext = { ...innerContext, isConditional, isInFunction: true };
    visitScope(state, definition.body, functionContext, { scope: FUNCTION, bindings });
    return;
  }
  const shellSource = context.depth < MAX_NESTED_SHELL_DEPTH && findShellSource(words, node);
  if (/^(?:cd|pushd|popd)$/.test(words[0] ?? "")) changeDirectory(state, words, innerContext);
  else if (shellSource && !isDynamic(shellSource) && !exceedsParserLimits(shellSource)) {
    if (node.redirects.some(isOutputRedirect)) addCommand(state, [], node.redirects, context);
    state.variables = new Map();
    state.shell = {
      ...shell,
      exitsOnError: parseErrexit(words.slice(1)) ?? false,
      directory: joinPath(shell.directory, directory),
      // It inherits only the exported functions.
      functions: shell.functions.map((inherited) => ({ ...inherited, isConditional: true })),
    };
    visitScope(state, parse(shellSource), innerContext, { scope: SHELL });
    [state.variables, state.shell] = [variables, shell];
  } else addCommand(state, words, node.redirects, { ...context, programDirectory: directory });
  applyAssignments(node, variables);
  applyShellBuiltin(state, words, context);
  if (getName(node) !== "exec") return;
  shell.hidesErrors ||= hidesErrors(node.redirects);
  if (words[0]) state.certainJump = SHELL;
}
