export type ToolKind = "read" | "update" | "delete" | "search" | "shell" | "fetch" | "plan" | "skill" | "other";

/** `agent` is a delegating or peer agent. */
export type Author = "human" | "agent" | "assistant" | "harness" | "tool" | "foldback";

/**
 * `persistent` text stays verbatim through every fold, and `turn` text until the next request. `ephemeral` text is
 * dropped at a fold. `historical` text competes for the digest's budget.
 */
export type Lifetime = "persistent" | "turn" | "ephemeral" | "historical";

/** Attributes the text that `pattern` matches. */
export interface TextRule {
  /**
   * Anchored with `^`. The group `name` completes `key`, or names the agent. If there is a group `words`, it is human
   * text, and the remainder is ephemeral.
   */
  readonly pattern?: RegExp;
  /** Default: `harness`. */
  readonly author?: Author;
  /** Default: `historical`. */
  readonly lifetime?: Lifetime;
  /** Newer text with the same key replaces this text. */
  readonly key?: string;
  /** The rule covers only the match, not the remainder of the part. */
  readonly isPrefix?: boolean;
  /** The text is a sub-agent's report. */
  readonly isReport?: boolean;
  /** The text adds to the open request, and does not replace it. */
  readonly isFollowUp?: boolean;
  /** The text describes the human text beside it, and is quoted with it. */
  readonly isAnnotation?: boolean;
  /** A tool's output could imitate the text. */
  readonly isRelayed?: boolean;
  /** For an element: in a part that also has human text, a person has pasted it, so the rule does not apply. */
  readonly excludesHumanText?: boolean;
  /** For text with no closing delimiter, which would otherwise include the words after a person's paste. */
  readonly evidence?: HarnessEvidence;
}

/** The rule applies only if one of these holds, or if the previous message has a native call or result. */
interface HarnessEvidence {
  /** Matches a preceding response that calls a tool in its text. */
  readonly previousText?: RegExp;
  /** Matches a text part of the same message. */
  readonly ownText?: RegExp;
  /** The message has several parts. */
  readonly hasOtherParts?: boolean;
  /** No response directly precedes the message, as with a summary, which replaces every response. */
  readonly followsInput?: boolean;
  /** The message names its author. In a group chat, another agent may speak between a call and its output. */
  readonly hasAuthorName?: boolean;
}

/** An XML element that a harness injects into user messages. `pattern` must match the element, if it is set. */
export interface InjectedTag extends TextRule {
  /** The tag name, as the source of a regular expression without capture groups. */
  readonly name: string;
  /** A reminder may start mid-line or end a tool result. `injectedTexts` and `reminderTexts` attribute its content. */
  readonly isReminder?: boolean;
}

/** Metadata that precedes the output in a tool result. */
interface ResultHeader {
  /** Matches the whole header at the start of the result. */
  readonly pattern: RegExp;
  /** Group 1 is the exit code. */
  readonly exitCode: RegExp;
  /** Group 1 is the id with which a running command is polled. */
  readonly sessionId?: RegExp;
}

/**
 * The conventions of one agent program, as data. Requests do not identify their harness, so every rule applies to every
 * conversation. Patterns run on untrusted text: bound their quantifiers, and use neither the `g` nor the `y` flag.
 */
export interface Harness {
  /** Tool names by kind. Case, `_` and `-` are ignored. */
  readonly tools?: Partial<Record<ToolKind, readonly string[]>>;
  /** Lowercase prefixes that are removed from a tool name before it is looked up. */
  readonly toolNamePrefixes?: readonly string[];
  /** Match the names of tools whose result is the user's answer to a question. */
  readonly questionTools?: readonly RegExp[];
  /** The result of such a tool if the user gave no answer. */
  readonly unansweredNotices?: readonly RegExp[];
  /** Match the names of tools whose result is a sub-agent's report. */
  readonly delegationTools?: readonly RegExp[];
  /** Match the names of tools that change the working directory. */
  readonly directoryTools?: readonly RegExp[];
  /** Match the names of tools that only manage the harness, and have no effect outside it. */
  readonly internalTools?: readonly RegExp[];

  readonly injectedTags?: readonly InjectedTag[];
  /** Match a heading that belongs to the injected element after it. Compiled with the `m` flag; no capture groups. */
  readonly injectedTagPrefixes?: readonly RegExp[];
  /** Apply at the start of a text part, after an injected element, and to a reminder's content. */
  readonly injectedTexts?: readonly TextRule[];
  /** Match the start of one of `injectedTexts` that may follow human text in its part. No flags or capture groups. */
  readonly embeddedTextStarts?: readonly RegExp[];
  /** Match a whole text part that is the heading of the next part. `injectedTexts` attribute the two together. */
  readonly outputHeaders?: readonly RegExp[];
  /** Apply only to the content of a reminder or of a system message, because a person could type the same words. */
  readonly reminderTexts?: readonly TextRule[];
  /** Match a result that announces a skill, whose body is the next text part. Group 1 is the skill's name. */
  readonly skillLaunches?: readonly RegExp[];
  /** Match a result in which the user approves a plan. Group 1, if it matches, is the plan; otherwise the call has it. */
  readonly planApprovals?: readonly RegExp[];
  /** Match a user message that approves the plan in the preceding response. */
  readonly planApprovalMessages?: readonly RegExp[];
  /** Match a result that relays the user's reply to a call. Group 1 is the reply. */
  readonly userReplies?: readonly RegExp[];
  /** Match the current date in harness text. Group 1 is the date. */
  readonly datePatterns?: readonly RegExp[];
  /** Match the text directly before the working directory's path. Compiled with the `i` flag; no capture groups. */
  readonly workingDirectoryPrefixes?: readonly RegExp[];

  readonly resultHeaders?: readonly ResultHeader[];
  /** Searched at the start of a command's result that has no header. Group 1 is the exit code. */
  readonly leadingExitCodes?: readonly RegExp[];
  /** Searched at the end of a command's result that has no header. Group 1 is the exit code. */
  readonly trailingExitCodes?: readonly RegExp[];
  /** Match the start of a result that the harness marks as a failure. */
  readonly failureMarkers?: readonly RegExp[];
  /** Match the start of a result with which the harness confirms a file change. */
  readonly successMarkers?: readonly RegExp[];
  /** Match the start of a result with which the harness reports that it was not permitted to run the call. */
  readonly denialMarkers?: readonly RegExp[];
  /** Match the start of a result with which the harness reports a background job. Group 1 is the job's id. */
  readonly backgroundMarkers?: readonly RegExp[];
  /** Match the start of text that is worded like an error. They affect ranking, but never set a status. */
  readonly errorMessages?: readonly RegExp[];
  /** Match the path of a file with a project's instructions for agents. */
  readonly ruleFiles?: readonly RegExp[];
  /** Match a short read result that only refers to an earlier result. */
  readonly unchangedNotices?: readonly RegExp[];
  /** Match near either end of a read result that contains only part of the file. */
  readonly truncationNotices?: readonly RegExp[];
  /** Match the whole text that replaces a result to save tokens. Each group is a verbatim excerpt of that result. */
  readonly clearedResults?: readonly RegExp[];
  /** Names of elements that enclose output, with each tag on its own lines. The tags are removed. */
  readonly wrapperTags?: readonly string[];
  /** Match other markup that is removed from output. Compiled with the `m` flag. */
  readonly wrapperPatterns?: readonly RegExp[];
}
