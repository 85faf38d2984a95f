import type { Author, Lifetime, TextRule } from "../harnesses/harness.ts";
import { createRuleMatcher, mergePatternSources } from "../harnesses/registry.ts";
import { isPlaceholder } from "../messages/clip-marker.ts";
import { parseDigestTag } from "../messages/digest-tag.ts";
import type { Message, ResultPart, TextPart } from "../messages/message.ts";
import { trimCapacity } from "../util/json.ts";
import { findSkillLaunches } from "./carry-skill-launches.ts";
import { findInjectedElements, findTrailingReminders, type InjectedElement } from "./find-injected-elements.ts";
import {
  type AttributionOptions,
  findRuleMatch,
  getTagRules,
  INJECTED_TEXT_RULES,
  REMINDER_RULES,
  type RuleMatch,
  type TagRules,
  UNCONDITIONAL_RULES,
} from "./text-rules.ts";

/** A range of a text or result part. */
export interface AttributedText {
  readonly partIndex: number;
  readonly start: number;
  readonly end: number;
  readonly author: Author;
  readonly authorName?: string | undefined;
  readonly lifetime: Lifetime;
  /** Only the newest text with this key is retained. Set for `persistent` and `turn` text. */
  readonly replacementKey?: string | undefined;
  /** It adds to the open request, as words typed mid-turn do. */
  readonly isFollowUp?: boolean | undefined;
  /** It describes the human text beside it, as the name of the open file does. */
  readonly isAnnotation?: boolean | undefined;
  /** It is a background sub-agent's report. */
  readonly isReport?: boolean | undefined;
  /** It is inside tool output, which could have imitated `author`. */
  readonly isRelayed?: boolean | undefined;
}

type TextRange = Omit<AttributedText, "partIndex">;

/** The rules for the text parts of one message. */
interface PartRules {
  readonly tagRules: TagRules;
  readonly textRules: readonly TextRule[];
  readonly isSystem: boolean;
}

const MAX_KEY_LENGTH = 200;
const EMBEDDED_TEXT_START = new RegExp(mergePatternSources("embeddedTextStarts"));
const isOutputHeader = createRuleMatcher("outputHeaders");
const DEFAULT_RULE: RuleMatch = { rule: {}, match: undefined };

const buildRange = (start: number, end: number, author: Author, lifetime: Lifetime = "historical"): TextRange => ({
  start,
  end,
  author,
  lifetime,
});

/** The digest prints the key in parentheses, on one line. */
export function buildReplacementKey(kind: string, name = ""): string {
  return `${kind} ${name.slice(-MAX_KEY_LENGTH)}`.replace(/[\s()]+/g, " ").trim();
}

/** `matchOffset` is the offset of the text on which the rule's pattern ran. */
function applyRule({ rule, match }: RuleMatch, start: number, end: number, matchOffset = start): TextRange[] {
  const { author = "harness", lifetime = "historical", key = "", isFollowUp, isRelayed, isAnnotation, isReport } = rule;
  const [wordsStart, wordsEnd] = match?.indices?.groups?.words?.map((offset) => matchOffset + offset) ?? [];
  if (wordsStart !== undefined && wordsEnd !== undefined) {
    return [
      buildRange(start, wordsStart, "harness", "ephemeral"),
      { ...buildRange(Math.max(start, wordsStart), wordsEnd, "human"), isFollowUp, isRelayed },
      buildRange(wordsEnd, end, "harness", "ephemeral"),
    ];
  }
  const name = match?.groups?.name;
  const replacementKey = lifetime === "persistent" || lifetime === "turn" ? buildReplacementKey(key, name) : undefined;
  const authorName = author === "agent" ? name : undefined;
  return [{ start, end, author, authorName, lifetime, replacementKey, isFollowUp, isAnnotation, isReport }];
}

function attributeElement(text: string, element: InjectedElement): TextRange[] {
  const { name, start, end, rule, match, isReminder } = element;
  const contentEnd = end - name.length - 3;
  const tagEnd = Math.min(text.indexOf(">", start), contentEnd);
  if (!isReminder || rule.lifetime) {
    const key = rule.key ?? buildReplacementKey(name, text.slice(start + name.length + 1, tagEnd));
    return applyRule({ rule: { ...rule, key }, match }, start, end);
  }
  const content = text.slice(tagEnd + 1, contentEnd).trimStart();
  const ruleMatch = findRuleMatch(REMINDER_RULES, content.trimEnd()) ?? DEFAULT_RULE;
  const contentStart = contentEnd - content.length;
  const prefixEnd = ruleMatch.rule.isPrefix ? contentStart + (ruleMatch.match?.[0].length ?? 0) : contentEnd;
  if (ruleMatch.rule.lifetime !== "ephemeral" || text.slice(prefixEnd, contentEnd).trim() === "")
    return applyRule(ruleMatch, start, end, contentStart);
  return [...applyRule(ruleMatch, start, prefixEnd, contentStart), ...applyRule(DEFAULT_RULE, prefixEnd, end)];
}

/** `header` is a preceding part that contains only the heading of the tool output in `text`. */
function attributeTextPart(text: string, header: string, rules: PartRules): TextRange[] {
  const headerMatch = header ? findRuleMatch(rules.textRules, `${header}\n${text}`) : undefined;
  if (headerMatch) return applyRule(headerMatch, 0, text.length, -header.length - 1);
  const elements = findInjectedElements(text, rules.tagRules);
  const ranges = attributeRanges(text, elements, rules);
  const unconditional = elements.filter(({ rule }) => !rule.excludesHumanText);
  const hasPaste =
    unconditional.length < elements.length &&
    ranges.some(({ author, start, end }) => author === "human" && start < end);
  return hasPaste ? attributeRanges(text, unconditional, rules) : ranges;
}

function attributeRanges(
  text: string,
  injectedElements: readonly InjectedElement[],
  { textRules, isSystem }: PartRules,
): TextRange[] {
  const ranges: TextRange[] = [];
  const elements = injectedElements.toReversed();
  for (let offset = 0; offset < text.length;) {
    const start = text.length - text.slice(offset).trimStart().length;
    while ((elements.at(-1)?.start ?? Infinity) < start) elements.pop();
    const element = elements.at(-1);
    if (element?.start === start) {
      ranges.push(...attributeElement(text, element));
      offset = element.end;
      continue;
    }
    const ruleMatch = findRuleMatch(textRules, text.slice(start));
    if (!ruleMatch) {
      const end = element?.start ?? text.length;
      const embeddedOffset = text.slice(start + 1, end).search(EMBEDDED_TEXT_START);
      offset = embeddedOffset < 0 ? end : start + 1 + embeddedOffset;
      ranges.push(buildRange(start, offset, isSystem ? "harness" : "human"));
      continue;
    }
    const { rule, match } = ruleMatch;
    // Tool output and a skill's body may quote any tag, so they extend to the end of the part.
    const endsAtElement = isSystem || match?.groups?.words !== undefined;
    const matchEnd = start + (match?.[0].length ?? 0);
    const nextElement = endsAtElement && element && element.start >= matchEnd ? element : undefined;
    offset = rule.isPrefix ? matchEnd : (nextElement?.start ?? text.length);
    ranges.push(...applyRule(ruleMatch, start, offset));
  }
  return ranges;
}

function attributeResult(text: string, tagRules: TagRules): TextRange[] {
  const reminders = findTrailingReminders(text, tagRules);
  const relayedRanges = reminders.flatMap((element) => attributeElement(text, element));
  return [
    buildRange(0, reminders[0]?.start ?? text.length, "tool"),
    ...relayedRanges.map((range) => ({ ...range, isRelayed: true })),
  ];
}

/** Attributes the user text around a digest, which quotes text of every author. */
function attributeUserText(text: string, header: string, rules: PartRules): TextRange[] {
  const digestTag = header ? undefined : parseDigestTag(text);
  if (!digestTag) return attributeTextPart(text, header, rules);
  const start = text.length - text.trimStart().length + digestTag.textBefore.length;
  const end = text.trimEnd().length - digestTag.textAfter.length;
  const rangesAfter = attributeTextPart(text.slice(end), "", rules);
  return [
    ...attributeTextPart(text.slice(0, start), "", rules),
    buildRange(start, end, "foldback"),
    ...rangesAfter.map((range) => ({ ...range, start: end + range.start, end: end + range.end })),
  ];
}

function attributeMessage(message: Message, tagRules: TagRules): AttributedText[] {
  const { role, parts, authorName } = message;
  const skillNames = [...(message.pendingSkills ?? [])];
  const userRules = message.envelope === "pasted" ? UNCONDITIONAL_RULES : INJECTED_TEXT_RULES;
  const rules = { tagRules, textRules: role === "system" ? REMINDER_RULES : userRules, isSystem: role === "system" };
  let header = "";
  function attributePart({ type, text, name }: TextPart | ResultPart): TextRange[] {
    if (type === "result") {
      skillNames.push(...findSkillLaunches(text));
      return attributeResult(text, tagRules);
    }
    if (role === "system") return attributeTextPart(text, "", rules);
    if (role === "assistant") return [buildRange(0, text.length, "assistant")];
    if (isPlaceholder(message)) return [buildRange(0, text.length, "foldback")];
    // A named part is an attached file, which may quote any tag.
    if (name) return [buildRange(0, text.length, "human")];
    const ranges = attributeUserText(text, header, rules);
    header = !header && isOutputHeader(text.trim()) ? text.trim() : "";
    const isSkillBody = ranges[0]?.author === "human" || ranges[0]?.replacementKey?.startsWith("skill ");
    const skillName = isSkillBody && !ranges[0]?.isFollowUp ? skillNames.shift() : undefined;
    if (skillName === undefined) return ranges;
    const replacementKey = buildReplacementKey("skill", skillName);
    return [{ ...buildRange(0, text.length, "harness", "persistent"), replacementKey }];
  }
  return parts.flatMap((part, partIndex) => {
    if (part.type !== "text") header = "";
    if (part.type !== "text" && part.type !== "result") return [];
    return attributePart(part)
      .filter(({ start, end }) => start < end && part.text.slice(start, end).trim() !== "")
      .map((range) => ({ ...range, partIndex, ...(authorName && range.author === "human" && { authorName }) }));
  });
}

const attributionCache = new WeakMap<TagRules, WeakMap<Message, readonly AttributedText[]>>();

/**
 * The author and lifetime of all non-blank text in the text and result parts of `message`, in order. Unrecognized
 * user-role text is `human`. The result is cached for each message and pair of tag arrays.
 */
export function attributeText(message: Message, options: AttributionOptions = {}): readonly AttributedText[] {
  const tagRules = getTagRules(options);
  return attributionCache
    .getOrInsertComputed(tagRules, () => new WeakMap())
    .getOrInsertComputed(message, () => trimCapacity(attributeMessage(message, tagRules)));
}

/** Removes the result of `attributeText` for `message` from its cache. */
export function evictAttribution(message: Message, options: AttributionOptions): void {
  attributionCache.get(getTagRules(options))?.delete(message);
}

export function getRangeText({ parts }: Message, { partIndex, start, end }: AttributedText): string {
  return (parts[partIndex] as TextPart | ResultPart).text.slice(start, end).trim();
}

/** Whether a person or another agent wrote the range, outside tool output. */
export function isRequestText({ author, isRelayed }: AttributedText): boolean {
  return (author === "human" || author === "agent") && !isRelayed;
}
