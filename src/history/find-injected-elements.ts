import { findRuleMatch, type RuleMatch, type TagRules } from "./text-rules.ts";

/** An XML element that a harness injected. Offsets are in the text that contains it. */
export interface InjectedElement extends RuleMatch {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  readonly isReminder: boolean;
}

/** Bounds the work for one part. Later tags are ordinary text. */
const MAX_OPENING_TAGS = 500;
const MAX_TRAILING_ELEMENTS = 16;
const MAX_CLOSING_TAG_LENGTH = 100;
const CLOSING_TAG = /<\/([^<>\n]{1,97})>/g;

function matchElement(
  text: string,
  range: Pick<InjectedElement, "name" | "start" | "end">,
  { rules }: TagRules,
): InjectedElement | undefined {
  const namedRules = rules.filter(({ namePattern }) => namePattern.test(range.name));
  const ruleMatch = findRuleMatch(namedRules, text.slice(range.start, range.end));
  return ruleMatch && { ...range, ...ruleMatch, isReminder: namedRules.some(({ isReminder }) => isReminder) };
}

/** The names in `openingTags` that have a closing tag. One scan serves them all, and ends when each is found. */
function findClosedNames(text: string, openingTags: readonly RegExpExecArray[]): Set<string> {
  const names = new Set(openingTags.map(([, name = ""]) => name));
  const unclosedNames = new Set(names);
  CLOSING_TAG.lastIndex = openingTags[0]?.index ?? 0;
  while (unclosedNames.size > 0) {
    const name = CLOSING_TAG.exec(text)?.[1];
    if (name === undefined) break;
    unclosedNames.delete(name);
  }
  return names.difference(unclosedNames);
}

/** The elements of a text part, in order. A tag in the middle of a line or in a code block is text that mentions it. */
export function findInjectedElements(text: string, tagRules: TagRules): InjectedElement[] {
  const elements: InjectedElement[] = [];
  const closingIndexes = new Map<string, number>();
  const openingTags = text.includes("</") ? text.matchAll(tagRules.openingTag).take(MAX_OPENING_TAGS).toArray() : [];
  const closedNames = findClosedNames(text, openingTags);
  let scannedOffset = 0;
  let isFenced = false;
  for (const { index, 1: name = "" } of openingTags) {
    if (index < scannedOffset || !closedNames.has(name)) continue;
    if ((text.slice(scannedOffset, index).match(/^```/gm)?.length ?? 0) % 2 === 1) isFenced = !isFenced;
    scannedOffset = index;
    const closingTag = `</${name}>`;
    let closingIndex = closingIndexes.get(name) ?? 0;
    if (closingIndex >= 0 && closingIndex <= index) closingIndex = text.indexOf(closingTag, index);
    // Content may quote the closing tag in backticks.
    while (closingIndex > 0 && text[closingIndex + closingTag.length] === "`") {
      closingIndex = text.indexOf(closingTag, closingIndex + 1);
    }
    closingIndexes.set(name, closingIndex);
    if (closingIndex < 0 || isFenced) continue;
    const element = matchElement(text, { name, start: index, end: closingIndex + closingTag.length }, tagRules);
    const startsLine = /(?:^|[\n>])\s*$/.test(text.slice(Math.max(0, index - 20), index));
    if (!element || !(startsLine || (element.isReminder && text[index - 1] !== "`"))) continue;
    elements.push(element);
    scannedOffset = element.end;
  }
  return elements;
}

/** The reminders that end a tool result, in order. Each starts a line. */
export function findTrailingReminders(text: string, tagRules: TagRules): InjectedElement[] {
  const elements: InjectedElement[] = [];
  let head = text.trimEnd();
  while (head.endsWith(">") && elements.length < MAX_TRAILING_ELEMENTS) {
    const name = /<\/([^<>]+)>$/.exec(head.slice(-MAX_CLOSING_TAG_LENGTH))?.[1] ?? "";
    const start = Math.max(head.lastIndexOf(`\n<${name}>`), head.lastIndexOf(`\n<${name} `)) + 1;
    const element = matchElement(text, { name, start, end: head.length }, tagRules);
    if (!element?.isReminder || !head.startsWith(`<${name}`, start)) break;
    elements.unshift(element);
    head = head.slice(0, start).trimEnd();
  }
  return elements;
}
