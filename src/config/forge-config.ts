import { basename } from "node:path";
import { findSimilarOption } from "../policy/find-similar-option.ts";
import { optionsSchema } from "../policy/options-schema.ts";
import { tryParseJson } from "../util/json.ts";
import { type Table, toCamelCase } from "./normalize-options.ts";
import type { Environment } from "./parse-environment.ts";
import type { Setting } from "./parse-settings.ts";

/** The table that contains the compaction options in Forge's config file. */
export const FORGE_TABLE = "compact";

const VARIABLE_PREFIX = "FORGE_COMPACT__";
const FILE_NAME = /^(?:\.forge\.toml|forge(?:\.default)?\.ya?ml)$/i;
/** Outside `FORGE_TABLE`, Forge applies these to the agent's responses, not to summaries. */
const AGENT_KEYS: ReadonlySet<string> = new Set(["model", "max_tokens"]);
const FORGE_ONLY_KEY =
  /^(?:session|commit|suggest|providers|reasoning|retry|http|updates|agents|commands|custom_rules|top_[kp]|tool_supported|tool_timeout_secs|services_url|max_(?:walker_depth|requests_per_turn|tool_failure_per_turn|read_lines|search_lines))$/;

const isOptionKey = (key: string): boolean => Object.hasOwn(optionsSchema.shape, toCamelCase(key));

/** Whether a top-level `key` of a Forge config is one of Foldback's options. */
export const isFoldbackKey = (key: string): boolean => isOptionKey(key) && !AGENT_KEYS.has(key);

/** Whether `key` of `FORGE_TABLE` may be one of another Forge release. A misspelled option is an error instead. */
export const isUnusedCompactKey = (key: string): boolean => key === "summary_tag" || !findSimilarOption(key);

export function isForgeConfig(document: Table, filePath: string): boolean {
  const keys = Object.keys(document);
  if (FORGE_TABLE in document || FILE_NAME.test(basename(filePath))) return true;
  return keys.some((key) => FORGE_ONLY_KEY.test(key)) && !keys.some(isFoldbackKey);
}

/** Parses the `FORGE_COMPACT__*` variables. Forge ignores an unknown one, so it is only a warning. */
export function parseForgeEnvironment(env: Environment, onWarning: (message: string) => void): Setting[] {
  return Object.entries(env).flatMap(([variableName, rawValue]) => {
    const text = rawValue?.trim();
    if (!variableName.toUpperCase().startsWith(VARIABLE_PREFIX) || !text) return [];
    const key = variableName.slice(VARIABLE_PREFIX.length).toLowerCase();
    if (isOptionKey(key)) {
      const value = key === "model" ? text : (tryParseJson(text.toLowerCase()) ?? text);
      return { key, value, getLocation: () => variableName };
    }
    onWarning(`${variableName} has no effect in Foldback.`);
    return [];
  });
}
