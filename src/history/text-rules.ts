import type { InjectedTag, TextRule } from "../harnesses/harness.ts";
import { mergePatternSources, mergeRules } from "../harnesses/registry.ts";

/** The options that name a custom harness's tags. */
export interface AttributionOptions {
  readonly persistentTags?: readonly string[] | undefined;
  readonly ephemeralTags?: readonly string[] | undefined;
}

export interface RuleMatch {
  readonly rule: TextRule;
  readonly match: RegExpExecArray | undefined;
}

interface TagRule extends InjectedTag {
  readonly namePattern: RegExp;
}

export interface TagRules {
  /** Group 1 is the tag name. The match includes a heading that belongs to the element. */
  readonly openingTag: RegExp;
  readonly rules: readonly TagRule[];
}

/** Adds the `d` flag, with which a match has the offsets of its groups. */
function compileRule<Rule extends TextRule>(rule: Rule): Rule {
  return { ...rule, pattern: rule.pattern && new RegExp(rule.pattern, `${rule.pattern.flags}d`) };
}

export const INJECTED_TEXT_RULES = mergeRules("injectedTexts").map(compileRule);
export const UNCONDITIONAL_RULES = INJECTED_TEXT_RULES.filter(({ evidence }) => !evidence);
export const REMINDER_RULES = [
  ...INJECTED_TEXT_RULES.filter(({ author }) => author !== "human"),
  ...mergeRules("reminderTexts").map(compileRule),
];

/** The first of `rules` that applies to `text`. */
export function findRuleMatch(rules: readonly TextRule[], text: string): RuleMatch | undefined {
  for (const rule of rules) {
    const match = rule.pattern?.exec(text);
    if (match !== null) return { rule, match };
  }
  return undefined;
}

function compileTagRules(customTags: readonly InjectedTag[]): TagRules {
  // A rule with a pattern is more specific than another harness's rule for the same name.
  const builtInTags = mergeRules("injectedTags").toSorted((a, b) => Number(!a.pattern) - Number(!b.pattern));
  const tags = [...customTags, ...builtInTags];
  const names = tags.map(({ name }) => name).join("|");
  return {
    openingTag: new RegExp(`${mergePatternSources("injectedTagPrefixes")}?<(${names})(?=[\\s>])`, "gm"),
    rules: tags.map((tag) => ({ ...compileRule(tag), namePattern: new RegExp(`^(?:${tag.name})$`) })),
  };
}

const NO_TAGS: readonly string[] = [];
const tagRulesCache = new WeakMap<object, WeakMap<object, TagRules>>();

/** Returns the same object for the same arrays of tags. */
export function getTagRules({ persistentTags = NO_TAGS, ephemeralTags = NO_TAGS }: AttributionOptions): TagRules {
  const buildTags = (names: readonly string[], lifetime: TextRule["lifetime"]): InjectedTag[] =>
    names.map((name) => ({ name: RegExp.escape(name.replace(/^<|>$/g, "")), lifetime, isReminder: true }));
  return tagRulesCache
    .getOrInsertComputed(persistentTags, () => new WeakMap())
    .getOrInsertComputed(ephemeralTags, () =>
      compileTagRules([...buildTags(persistentTags, "persistent"), ...buildTags(ephemeralTags, "ephemeral")]),
    );
}
