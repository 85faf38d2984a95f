import { getMessageText, getParts, hasPart, type Message } from "../messages/message.ts";
import { carrySkillLaunches } from "./carry-skill-launches.ts";
import { findRuleMatch, INJECTED_TEXT_RULES } from "./text-rules.ts";

const CONDITIONAL_RULES = INJECTED_TEXT_RULES.filter(({ evidence }) => evidence);

/** Tests the `evidence` of the first rule that has one and matches the start of a text part of `message`. */
function classifyEnvelope(message: Message, previous: Message | undefined): Message["envelope"] {
  if (message.role !== "user") return undefined;
  const texts = getParts(message, "text").map(({ text }) => text.trimStart());
  const matches = texts.values().map((text) => findRuleMatch(CONDITIONAL_RULES, text));
  const evidence = matches.find(Boolean)?.rule.evidence;
  if (!evidence) return undefined;
  if (evidence.hasOtherParts && message.parts.length > 1) return undefined;
  if (evidence.hasAuthorName && message.authorName !== undefined) return undefined;
  if (texts.some((text) => evidence.ownText?.test(text))) return undefined;
  if (evidence.followsInput && previous?.role !== "assistant") return undefined;
  if (!previous) return "pasted";
  if (hasPart(previous.parts, "call") || hasPart(previous.parts, "result")) return undefined;
  // One response may have several calls. In a group chat, another agent's response has the user's role.
  if (previous.envelope === "called" && evidence.previousText) return "called";
  const isResponse = previous.role === "assistant" || previous.authorName !== undefined;
  return isResponse && evidence.previousText?.test(getMessageText(previous)) ? "called" : "pasted";
}

/** Sets the fields of `message` that depend on the message before it. Returns `message` itself if none changes. */
export function carryContext(message: Message, previous: Message | undefined): Message {
  const envelope = classifyEnvelope(message, previous);
  return carrySkillLaunches(envelope === message.envelope ? message : { ...message, envelope }, previous);
}
