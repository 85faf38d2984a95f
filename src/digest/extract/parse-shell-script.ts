import { parse, type SyntaxNode } from "unbash";
import { addCommand, isSilenced } from "./add-shell-command.ts";
import { exceedsParserLimits, MAX_SCRIPT_LENGTH } from "./exceeds-parser-limits.ts";
import { findHereDocument, getConstantStatus, getName, isFilter, isNegated, isTruncator } from "./shell-nodes.ts";
import { LOOP, type ScriptState, SHELL, type ShellScript, type VisitContext } from "./shell-script.ts";
import { expandWord, UNKNOWN_WORD } from "./shell-words.ts";
import { buildWordSet } from "./tool-verbs.ts";
import { visitCommand } from "./visit-shell-command.ts";
import { visitAndOr, visitStatement } from "./visit-shell-list.ts";
import { visitBranch, visitScope, visitShell } from "./visit-shell-scope.ts";

const MAX_COMMANDS = 200;
const MAX_NODES = 2000;
const MAX_UNROLLED_WORDS = 12;
const MAX_DEPTH = 40;
/** The traversal recognizes these by name, so a function that shadows one makes all later commands uncertain. */
const CONTROL_BUILTINS = buildWordSet(": true false cd pushd");

function runsSeveralCommands({ shell }: ScriptState, node: SyntaxNode): boolean {
  const calledName = getName(node);
  return node.type !== "Command" || /sh$/.test(calledName) || shell.functions.some(({ name }) => name === calledName);
}

function visitByType(state: ScriptState, node: SyntaxNode, context: VisitContext): void {
  const visitClause = (clause: SyntaxNode): void => visitBranch(state, clause, { ...context, isClause: true });
  /** Records a construct that, like `test`, fails without output. */
  const addTest = (): void => addCommand(state, ["test"], [], context);
  switch (node.type) {
    case "Command":
      visitCommand(state, node, context);
      return;
    case "Statement":
      visitStatement(state, node, context);
      return;
    case "AndOr":
      visitAndOr(state, node, context);
      return;
    case "ArithmeticCommand":
    case "TestCommand":
      if (node.type === "ArithmeticCommand") state.variables.clear();
      addTest();
      return;
    case "Function": {
      const definition = { name: node.name.text, body: node.body, isConditional: context.isConditional };
      state.shell.functions = [...state.shell.functions, definition];
      if (CONTROL_BUILTINS.has(definition.name)) state.possibleJump = SHELL;
      return;
    }
    case "Script":
    case "CompoundList":
      state.masksExitCode ||= node.commands.length > 1;
      for (const child of node.commands)
        state.visitNode(child, child === node.commands.at(-1) ? context : { ...context, isMasked: true });
      return;
    case "Pipeline": {
      state.masksExitCode ||= node.commands.length > 1;
      const lastFilterIndex = node.commands.findLastIndex(isFilter);
      const lastTruncatorIndex = node.commands.findLastIndex(isTruncator);
      for (const [index, child] of node.commands.entries()) {
        const isMasked = context.isMasked || isNegated(node) || index < node.commands.length - 1;
        const isFiltered =
          context.isFiltered ||
          index < lastFilterIndex ||
          (index < lastTruncatorIndex && runsSeveralCommands(state, child));
        if (node.commands.length === 1) state.visitNode(child, { ...context, isMasked });
        else visitScope(state, child, { ...context, isMasked, isFiltered, isPiped: index > 0 }, { scope: SHELL });
      }
      if (isNegated(node)) addTest();
      return;
    }
    case "Redirected":
      addCommand(state, [], node.redirects, context);
      state.visitNode(node.command, { ...context, hidesErrors: isSilenced(state, node.redirects, context) });
      return;
    case "BraceGroup":
      state.visitNode(node.body, context);
      return;
    case "Subshell":
      visitScope(state, node.body, context, { scope: SHELL });
      return;
    case "If":
      for (const { clause, then } of [node, ...node.elif]) {
        visitClause(clause);
        if (getConstantStatus(clause) !== false) visitBranch(state, then, context);
        if (getConstantStatus(clause)) return;
      }
      visitBranch(state, node.else, context);
      return;
    case "Case":
      for (const { body } of node.items) visitBranch(state, body, context);
      return;
    case "For": {
      const { name, wordlist } = node;
      const values =
        wordlist && wordlist.length <= MAX_UNROLLED_WORDS
          ? wordlist.map((word) => expandWord(word, state.variables))
          : [UNKNOWN_WORD];
      state.variables.delete(name.text);
      for (const value of values) {
        const bindings = value === UNKNOWN_WORD ? [] : [[name.text, value]];
        visitBranch(state, node.body, context, { scope: LOOP, bindings });
      }
      return;
    }
    case "While":
      visitClause(node.clause);
      if (getConstantStatus(node.clause) !== (node.kind === "until"))
        visitBranch(state, node.body, context, { scope: LOOP });
      return;
    case "ArithmeticFor":
      visitBranch(state, node.body, context, { scope: LOOP });
  }
}

/** Lists the reachable commands of a Bash script in order. Returns undefined if it is too long or has a syntax error. */
export function parseShellScript(source: string): ShellScript | undefined {
  const root = exceedsParserLimits(source) ? undefined : parse(source);
  if (!root || root.errors?.length) return undefined;
  const state: ScriptState = {
    commands: [],
    masksExitCode: false,
    startsJob: false,
    shell: { directory: "", previousDirectory: UNKNOWN_WORD, directoryStack: [], functions: [], trapHandlers: [] },
    variables: new Map(),
    certainJump: 0,
    possibleJump: 0,
    isTruncated: false,
    visitNode,
  };
  let nodeCount = 0;
  /** Loops, functions and nested shells visit the same text again. */
  let visitedLength = 0;

  function visitNode(node: SyntaxNode | undefined, parent: VisitContext): void {
    if (!node || state.certainJump) return;
    if (node.type === "Command") visitedLength += node.end - node.pos + (findHereDocument(node.redirects)?.length ?? 0);
    state.isTruncated ||=
      visitedLength > MAX_SCRIPT_LENGTH ||
      parent.depth > MAX_DEPTH ||
      ++nodeCount > MAX_NODES ||
      state.commands.length >= MAX_COMMANDS;
    const isConditional = parent.isConditional || state.possibleJump > 0;
    if (!state.isTruncated) visitByType(state, node, { ...parent, depth: parent.depth + 1, isConditional });
  }

  const context = { depth: 0, isConditional: false, isMasked: false, isPiped: false };
  visitShell(state, root, context);
  if (state.isTruncated) addCommand(state, [UNKNOWN_WORD], [], context);
  const { commands, masksExitCode, startsJob, shell } = state;
  return { commands, masksExitCode, startsJob, directory: shell.directory };
}
