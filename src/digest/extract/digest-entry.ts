import type { ToolKind } from "../../harnesses/harness.ts";
import type { IndexedText } from "./index-lines.ts";

/** The origin of an excerpt's lines, which determines their score and marker. */
export type LineSource =
  | "finalResponse"
  | "commentary"
  | "human"
  | "injected"
  | "written"
  | "proposal"
  | "script"
  | "arguments"
  | "file"
  | "ruleFile"
  | "search"
  | "log"
  | "failure"
  | "report"
  | "agentReport"
  | "receipt"
  | "previousDigest";

/** The distance back from the fold, in model responses, tokens and human messages. */
export interface Age {
  readonly steps: number;
  readonly tokens: number;
  readonly turns: number;
}

/** A cached `IndexedText` with the context that is specific to one fold. */
export interface Excerpt {
  readonly content: IndexedText;
  readonly source: LineSource;
  /** The number of its message. */
  readonly number: number;
  readonly age: Age;
  readonly scoreFactor?: number;
  /** The file that the lines belong to. */
  readonly path?: string | undefined;
  /** The lines that are included with the entry's label, regardless of their score. */
  readonly requiredIndexes?: readonly number[] | undefined;
}

export interface FileChange {
  readonly path: string;
  /** `written` replaces the whole file. An `unconfirmed` change may have failed, or may have been undone. */
  readonly type: "written" | "edited" | "deleted" | "reverted" | "unconfirmed";
  /** Only exit code 0 confirms the change. */
  readonly requiresExitCode?: true;
}

/**
 * The additional types are never listed. `created` only establishes that `path` exists, as after `mkdir`. The others
 * determine whether earlier changes at or under `path` still apply. The `path` of `invalidated` is a glob, and
 * includes committed changes.
 */
export interface PathChange extends Omit<FileChange, "type"> {
  readonly type: FileChange["type"] | "created" | "discarded" | "invalidated" | "stashed" | "unstashed" | "committed";
}

/** Part of the template's view, so the field names are public. */
export interface CallFacts {
  readonly tool: string;
  readonly kind: ToolKind;
  readonly target: string;
  readonly failed: boolean;
  /** `ok`, `failed`, `failed, exit 1`, `denied`, `still running`, `no result` or `unknown`. */
  readonly outcome: string;
  times: number;
}

/** Why an entry is selected before the others, at any age. */
export type Retention = "configured" | "directory" | "action" | "possibleAction" | "command" | "report" | "correction";

/** One item of the digest: a message's text, or a call with its results. */
export interface DigestEntry {
  readonly type: "user" | "harness" | "assistant" | "call" | "omission" | "previousDigest";
  /** The message number that recalls its original. */
  readonly number: number;
  readonly sortKey: number;
  /** The number of its first merged edit, if other steps came between the edits. */
  firstEditNumber?: number;
  /** The text after the id. */
  label: string;
  /** The score of the label together with the required lines. */
  score: number;
  /** The identifier keys in the label or in `verbatimText`. */
  readonly identifiers: readonly number[];
  readonly age: Age;
  /** Rendered in full, instead of `excerpts`. */
  readonly verbatimText?: string;
  excerpts: Excerpt[];
  readonly call?: CallFacts;
  /** The file that the call read, as its arguments spell it. */
  readonly readPath?: string | undefined;
  readonly retention?: Retention | undefined;
  /** It has content that is not in `excerpts`. */
  readonly isPartial?: boolean;
  /** The entry without which this one would mislead: the successful retry of a failure, or the correction of a claim. */
  companion?: DigestEntry | undefined;
}

/** The score of an entry that is always included. */
export const REQUIRED_SCORE = Number.POSITIVE_INFINITY;
