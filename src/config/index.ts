import type { PolicyOptions } from "../policy/options-schema.ts";
import { toFilePath } from "../stores/to-file-path.ts";
import { validateOptionNames } from "../util/validate-option-names.ts";
import { parseForgeEnvironment } from "./forge-config.ts";
import { type Environment, parseEnvironment } from "./parse-environment.ts";
import { parseSettings } from "./parse-settings.ts";

export interface OptionSources {
  /** The path of a TOML, JSON or YAML file. */
  readonly file?: string | URL | undefined;
  /** The default is `process.env`. */
  readonly env?: Environment | undefined;
  /** Overrides the preset of `file` and `env`. With "forge", the `FORGE_COMPACT__*` variables apply. */
  readonly preset?: PolicyOptions["preset"];
  /** Receives a message about Forge settings that have no effect. The default is `process.emitWarning`. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

function mergeOptions(base: PolicyOptions, overrides: PolicyOptions): PolicyOptions {
  // These two are aliases, so either one in `overrides` replaces both in `base`.
  const { retentionWindow, keepRecentMessages, ...otherOptions } = base;
  const overridesRetention = (overrides.retentionWindow ?? overrides.keepRecentMessages) !== undefined;
  return { ...(overridesRetention ? otherOptions : base), ...overrides };
}

/** Loads options for `createCompactor`. `env` takes precedence over `file`. Rejects with an OptionsError. */
export async function loadOptions(sources: OptionSources = {}): Promise<PolicyOptions> {
  validateOptionNames(sources, ["file", "env", "preset", "onWarning"]);
  const { file, env = process.env, preset, onWarning = (message) => process.emitWarning(message) } = sources;
  // Imported lazily, because most runs have no file and do not need the parsers.
  const fileSettings =
    file === undefined ? [] : await (await import("./load-config-file.ts")).loadConfigFile(toFilePath(file), onWarning);
  const fileOptions = parseSettings(fileSettings);
  const envOptions = { ...parseSettings(parseEnvironment(env)), ...(preset && { preset }) };
  const isForge = (envOptions.preset ?? fileOptions.preset) === "forge";
  const forgeOptions = parseSettings(isForge ? parseForgeEnvironment(env, onWarning) : []);
  return [fileOptions, forgeOptions, envOptions].reduce(mergeOptions);
}
