import type { SyntaxNode } from "unbash";

/** What shows that a change failed. */
export type FailureEvidence = "diagnostic" | "exit-code" | "none";

interface OutputFile {
  readonly path: string;
  readonly isAppended: boolean;
  readonly failureEvidence: FailureEvidence;
}

export interface SimpleCommand {
  /** The base name, after any wrapper such as `sudo`. */
  readonly program: string;
  readonly args: readonly string[];
  readonly outputs: readonly OutputFile[];
  /** The text of its here-document, or of that of the command that is piped to it. */
  readonly input: string;
  /** Set by an earlier `cd`. Empty if there was none. */
  readonly directory: string;
  /** That of `program`, which a wrapper such as `env -C` may set. `outputs` are relative to `directory`. */
  readonly programDirectory: string;
  /** It runs only if an earlier command succeeds, and only the script's exit code shows that one's failure. */
  readonly requiresExitCode: boolean;
  /** That of `program`. */
  readonly failureEvidence: FailureEvidence;
  /** It is in a branch or a loop, so it may not have run, or the script ignores its failure. */
  readonly isConditional: boolean;
  /** It reads the output of the previous command. */
  readonly isPiped: boolean;
  /** A trap may have replaced the exit code of its shell, which then confirms nothing. */
  isExitCodeReplaced?: boolean;
}

export interface ShellScript {
  readonly commands: SimpleCommand[];
  /** The directory in which the script ends. Empty if it has no `cd`. */
  readonly directory: string;
  /** Exit code 0 does not imply that every command succeeded. */
  masksExitCode: boolean;
  startsJob: boolean;
}

/** What a node inherits from the nodes that enclose it. */
export interface VisitContext {
  readonly depth: number;
  readonly isConditional: boolean;
  /** A later statement determines the exit code. */
  readonly isMasked: boolean;
  /** The exit code of the enclosing subshell is not that of the script. */
  readonly isShellMasked?: boolean;
  /** It follows `&&` and a command that may fail without a diagnostic. */
  readonly requiresExitCode?: boolean;
  readonly hidesErrors?: boolean;
  /** A later command of the pipeline may discard its standard output. */
  readonly isFiltered?: boolean;
  /** Set by a wrapper such as `env -C`. */
  readonly programDirectory?: string;
  readonly isInFunction?: boolean;
  /** It is in the condition of an `if` or a `while`. */
  readonly isClause?: boolean;
  readonly isPiped: boolean;
}

/** The state of one shell process. A subshell changes a copy. */
interface ShellState {
  directory: string;
  /** The target of `cd -`. */
  previousDirectory: string;
  /** The target of `popd` is last. */
  directoryStack: readonly string[];
  /** In order of definition. */
  functions: readonly { readonly name: string; readonly body: SyntaxNode; readonly isConditional: boolean }[];
  /** The source text of each handler that `trap` has set. */
  trapHandlers: readonly string[];
  hasErrorTrap?: boolean;
  /** Set by `set -e`. */
  exitsOnError?: boolean;
  /** `set -e` or a failed `cd` may have ended the shell without a diagnostic, but with the script's exit code. */
  mayHaveExited?: boolean;
  /** `exec` has redirected its standard error. */
  hidesErrors?: boolean;
}

/** The constructs that a jump can leave, from the innermost to the outermost. */
export const [LOOP, FUNCTION, SHELL] = [1, 2, 3];

/** The state of the traversal of one script. */
export interface ScriptState extends Omit<ShellScript, "directory"> {
  shell: ShellState;
  variables: Map<string, string>;
  /** The outermost scope that an earlier jump has left, and that one may have left. 0 if there is none. */
  certainJump: number;
  possibleJump: number;
  /** The traversal has reached a limit, and omits all later nodes. */
  isTruncated: boolean;
  readonly visitNode: (node: SyntaxNode | undefined, context: VisitContext) => void;
}
