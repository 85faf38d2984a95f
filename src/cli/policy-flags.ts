import { type Command, Option } from "commander";
import type { PolicyOptions } from "../policy/options-schema.ts";
import { presets } from "../policy/presets.ts";
import { parseBudget, parseCount } from "./quantities.ts";
import { printWarning } from "./terminal.ts";

export interface PolicyFlags extends Pick<PolicyOptions, "budget" | "preset" | "window"> {
  readonly config?: string;
}

export function addPolicyFlags(command: Command): Command {
  return command
    .option(
      "--budget <tokens>",
      "the ceiling of a request, such as 32k, or auto for the lowest cost (default: the window)",
      parseBudget,
    )
    .option("--config <file>", "read options from a TOML, JSON or YAML file")
    .addOption(new Option("--preset <name>", "use another system's policy as the base").choices(Object.keys(presets)))
    .option("--window <tokens>", "the model's window (default: from the catalogue)", parseCount);
}

/** Flags override the environment, which overrides the config file. */
export async function loadPolicyOptions({ config, budget, preset, window }: PolicyFlags): Promise<PolicyOptions> {
  const { loadOptions } = await import("../config/index.ts");
  const options = await loadOptions({ file: config, env: process.env, preset, onWarning: printWarning });
  return { ...options, ...(budget && { budget }), ...(window && { window }) };
}
