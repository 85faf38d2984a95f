import { createRuleMatcher, mergeRules } from "../../harnesses/registry.ts";
import { attributeText, buildReplacementKey, getRangeText } from "../../history/attribute-text.ts";
import type { ToolExecution } from "../../history/link-tool-calls.ts";
import {
  APPROVED_PLAN_KEY,
  findPersistentTexts,
  type PersistentText,
  PROPOSED_PLAN_KEY,
} from "../../history/persistent-text.ts";
import type { AttributionOptions } from "../../history/text-rules.ts";
import { type CallPart, getMessageText, getParts, type ResultPart } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import { getArgumentText, parseArguments } from "./call-arguments.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import { describeToolResult } from "./describe-tool-result.ts";
import { findPathKey } from "./infer-tool-kind.ts";
import { abbreviateText } from "./text.ts";
import { splitWords } from "./tool-verbs.ts";

/** A harness's statement of the current date. `date` is undefined if only a tool result relays the statement. */
export interface DateStatement {
  readonly number: number;
  readonly date: string | undefined;
  /** It is a timestamp in the text of a chat message, and not a harness's statement. */
  readonly isInline?: boolean;
}

export interface TextFacts {
  readonly persistentTexts: readonly PersistentText[];
  /** Oldest first. */
  readonly dates: readonly DateStatement[];
}

const isPlanApprovalMessage = createRuleMatcher("planApprovalMessages");
const isDenial = createRuleMatcher("denialMarkers");
const isSkillLaunch = createRuleMatcher("skillLaunches");
const PLAN_APPROVALS = mergeRules("planApprovals");
const USER_REPLIES = mergeRules("userReplies");
const DATE_PATTERNS = mergeRules("datePatterns");
/** A bracketed timestamp before a speaker's name, as in `[9:30 am on 4 May, 2026] Kim: `. */
const INLINE_TIMESTAMP = /^\[(?=[^\]\n]{0,40}\b\d{4}\b)([^\]\n]{8,50})\] \p{Lu}\p{Ll}[\p{L} ]{0,30}: /mu;
const TIME_OF_DAY = /\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?(?: on)?/i;
const MAX_INLINE_OFFSET = 1000;
const MAX_SUBJECT_LENGTH = 160;

function findMatch(patterns: readonly RegExp[], text: string): RegExpExecArray | undefined {
  return patterns.map((pattern) => pattern.exec(text)).find(Boolean) ?? undefined;
}

/** The argument that identifies a call: the first of `preferredKeys`, or else the first with a text value. */
function findSubject(call: CallPart, ...preferredKeys: string[]): string {
  const args = parseArguments(call);
  const values = [...preferredKeys.map((key) => args[key]), ...Object.values(args)];
  return abbreviateText(values.map(getArgumentText).find(Boolean) ?? "", MAX_SUBJECT_LENGTH);
}

function describeQuestions(call: CallPart, answer: string): string {
  const { questions } = parseArguments(call);
  const texts = Array.isArray(questions)
    ? questions.map((question) => getArgumentText(question?.question ?? question?.prompt ?? question))
    : [findSubject(call, "question")];
  return abbreviateText(texts.filter((text) => !answer.includes(text)).join(" "), MAX_SUBJECT_LENGTH) || "a question";
}

/** Finds the skill, the approved plan or the user's reply that a tool execution contains. */
export function findExecutionText(
  call: CallPart,
  result: ResultPart,
  description: ToolCallDescription,
): Omit<PersistentText, "number"> | undefined {
  const { text, isError, review } = result;
  const { kind, isDropped, isQuestion } = description;
  if (isDropped) return undefined;
  const reply = (review?.reply ?? findMatch(USER_REPLIES, text)?.[1])?.trim();
  if (reply) {
    const relation = isDenial(text) || review?.isDenied ? "the user's reason for rejecting" : "the user's reply to";
    const key = buildReplacementKey(relation, `${call.name} ${findSubject(call, "command", "cmd")}`);
    return { text: reply, origin: isError || review ? "tool" : "result", lifetime: "historical", key };
  }
  if (isError || review || text === "") return undefined;
  if (isQuestion && describeToolResult(result, description).isAnswer) {
    const key = buildReplacementKey("the user's answer to", describeQuestions(call, text));
    return { text, origin: "tool", lifetime: "historical", key };
  }
  if (kind === "skill" && !isSkillLaunch(text)) {
    // One of a skill's other files must not replace its body.
    const args = parseArguments(call);
    const path = getArgumentText(args[findPathKey(args) ?? ""]);
    const key = buildReplacementKey("skill", `${findSubject(call, "skill", "name", "skill_name")} ${path}`);
    return { text, origin: "tool", lifetime: "persistent", key };
  }
  return kind === "read" ? undefined : findPlan(call, result, description);
}

/** A plan has several lines, unlike the `plan` of a subscription. */
function findPlan(
  call: CallPart,
  result: ResultPart,
  description: ToolCallDescription,
): Omit<PersistentText, "number"> | undefined {
  if (!/plan/i.test(call.name) && !splitWords(call.name).includes("spec")) return undefined;
  const { plan, spec, content } = parseArguments(call);
  const fields = { origin: "assistant", lifetime: "persistent" } as const;
  const approval = findMatch(PLAN_APPROVALS, result.text);
  if (approval) {
    const argument = getArgumentText(plan ?? spec ?? content);
    // Any record may have an `approved` field.
    if (result.text.startsWith("{") && !argument.includes("\n")) return undefined;
    return { ...fields, text: approval[1] ?? (argument || result.text), key: APPROVED_PLAN_KEY };
  }
  const isProposal = typeof plan === "string" && plan.trim().includes("\n") && !/"approved": ?false/.test(result.text);
  return isProposal && describeToolResult(result, description).isEffective
    ? { ...fields, text: plan, key: PROPOSED_PLAN_KEY }
    : undefined;
}

/** Finds the plan in a response, if the next message approves it. */
export function findApprovedResponse(humanText: string, response: NumberedMessage | undefined): PersistentText[] {
  if (!response || !isPlanApprovalMessage(humanText)) return [];
  const text = getMessageText(response.message).trim();
  return [{ number: response.number, text, origin: "assistant", lifetime: "persistent", key: APPROVED_PLAN_KEY }];
}

function findInlineDates({ message, number }: NumberedMessage): DateStatement[] {
  const timestamp = INLINE_TIMESTAMP.exec(getParts(message, "text")[0]?.text.slice(0, MAX_INLINE_OFFSET) ?? "")?.[1];
  if (!timestamp || !TIME_OF_DAY.test(timestamp)) return [];
  return [{ number, date: timestamp.replace(TIME_OF_DAY, "").replace(/^[\s,]+|[\s,]+$/g, ""), isInline: true }];
}

function findDates({ message, number, droppable }: NumberedMessage, options: AttributionOptions): DateStatement[] {
  if (droppable || message.role === "assistant") return [];
  return attributeText(message, options).flatMap((range) => {
    // Notifications, attached files, skills and summaries may quote another date.
    if (range.lifetime === "historical" || /^(?:skill|summary)\b/.test(range.replacementKey ?? "")) return [];
    const date = findMatch(DATE_PATTERNS, getRangeText(message, range))?.[1];
    return date ? { number, date: range.isRelayed ? undefined : date } : [];
  });
}

export function scanTextFacts(
  sources: readonly NumberedMessage[],
  executions: readonly ToolExecution[],
  describeCall: (call: CallPart) => ToolCallDescription,
  options: AttributionOptions,
): TextFacts {
  const persistentTexts = sources.flatMap((source) => findPersistentTexts(source, options));
  for (const { call, result } of executions) {
    const found = result && findExecutionText(call, result.part, describeCall(call));
    if (found) persistentTexts.push({ ...found, text: found.text.trim(), number: result.number });
  }
  return {
    persistentTexts,
    dates: sources.flatMap((source) => [...findInlineDates(source), ...findDates(source, options)]),
  };
}
