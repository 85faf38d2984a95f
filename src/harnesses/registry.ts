import { claudeCode } from "./claude-code.ts";
import { cline } from "./cline.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import { forge } from "./forge.ts";
import { frameworks } from "./frameworks.ts";
import { geminiCli } from "./gemini-cli.ts";
import { generic } from "./generic.ts";
import type { Harness, ToolKind } from "./harness.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

/** The first matching rule applies. Codex precedes Claude Code because its header can start with Claude Code's. */
const HARNESSES: readonly Harness[] = [
  codex,
  claudeCode,
  opencode,
  geminiCli,
  cline,
  cursor,
  copilot,
  pi,
  forge,
  frameworks,
  generic,
];

type RuleName = Exclude<keyof Harness, "tools">;
type PatternRuleName = { [Name in RuleName]: Required<Harness>[Name][number] extends RegExp ? Name : never }[RuleName];

/** The rules named `name` of all harnesses, in registry order. */
export function mergeRules<Name extends RuleName>(name: Name): Required<Harness>[Name][number][] {
  return HARNESSES.flatMap((harness): readonly Required<Harness>[Name][number][] => harness[name] ?? []);
}

/** The source of a non-capturing alternation of all patterns named `name`. Their flags are discarded. */
export function mergePatternSources(name: PatternRuleName): string {
  return `(?:${mergeRules(name)
    .map(({ source }) => source)
    .join("|")})`;
}

/** Creates a predicate that tests whether any pattern named `name` matches a text. */
export function createRuleMatcher(name: PatternRuleName): (text: string) => boolean {
  const patterns = mergeRules(name);
  return (text) => patterns.some((pattern) => pattern.test(text));
}

export interface ToolEntry {
  readonly kind: ToolKind;
  /** The name of the argument that contains the path, command, pattern or URL. */
  readonly target?: string;
}

/** The `tools` option. */
export type ToolTable = Readonly<Record<string, ToolEntry>>;

const IGNORED_NAME_PARTS = new RegExp(`^(?:${mergeRules("toolNamePrefixes").map(RegExp.escape).join("|")})|[_-]`, "g");
const normalizeToolName = (name: string): string => name.toLowerCase().replace(IGNORED_NAME_PARTS, "");

const BUILT_IN_TOOLS = new Map(
  HARNESSES.flatMap(({ tools = {} }) => Object.entries(tools)).flatMap(([kind, names]) =>
    names.map((name) => [normalizeToolName(name), { kind } as ToolEntry] as const),
  ),
);

/** Looks `name` up in `customTools`, then in the harnesses. A namespace such as `mcp__files__` is ignored. */
export function findToolEntry(name: string, customTools: ToolTable = {}): ToolEntry | undefined {
  const localName = name.replace(/^.*(?:__|[./:])/, "");
  const customKey = [name, localName].find((key) => Object.hasOwn(customTools, key));
  if (customKey !== undefined) return customTools[customKey];
  // The namespace of `todo__write` is part of its name.
  return BUILT_IN_TOOLS.get(normalizeToolName(name)) ?? BUILT_IN_TOOLS.get(normalizeToolName(localName));
}
