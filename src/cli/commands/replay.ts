import { type Command, InvalidArgumentError } from "commander";
import { presets } from "../../policy/presets.ts";
import type { PresetChoice } from "../../replay/build-replay-policies.ts";
import { createFormatOption, createSelectOption } from "../input-flags.ts";
import { parseBudget, parseCount } from "../quantities.ts";
import { formatExamples } from "../terminal.ts";
import type { ReplayFlags } from "./replay-handler.ts";

const PRESET_NAMES = ["default", ...Object.keys(presets)];

function parsePreset(name: string): PresetChoice {
  if (!PRESET_NAMES.includes(name)) throw new InvalidArgumentError(`Allowed choices are ${PRESET_NAMES.join(", ")}.`);
  return name as PresetChoice;
}

/** Parses a repeatable, comma-separated flag. The comma in 32,000 is a thousands separator, not a delimiter. */
function createListParser<Item>(parseItem: (text: string) => Item): (text: string, previous?: Item[]) => Item[] {
  return (text, previous = []) => [...new Set([...previous, ...text.split(/,(?!\d{3}(?:,|$))\s*/).map(parseItem)])];
}

export function addReplayCommand(program: Command): void {
  program
    .command("replay")
    .description("run past conversations through a policy, and see what it would save and drop; no model is called")
    .argument(
      "[paths...]",
      "requests, lists of messages, agents' logs, or directories of them; - for stdin (default: the newest logs of your installed agents)",
    )
    .option(
      "--budget <tokens>",
      "budgets to compare, such as auto,32k,64k (default: auto and sizes chosen from the input)",
      createListParser(parseBudget),
    )
    .option("--preset <names>", `policies to compare: ${PRESET_NAMES.join(", ")}`, createListParser(parsePreset))
    .option("--config <file>", "read options from a TOML, JSON or YAML file")
    .option("--window <tokens>", "the window of a model that is not in the catalogue", parseCount)
    .addOption(createFormatOption("--format", "the input's format, if it cannot be detected"))
    .option("--model <name>", "the model, for its window and prices")
    .addOption(createSelectOption())
    .option("--with-summary", "bill a model's summary at each fold, with placeholder text")
    .option("--html <file>", "also write a page with charts and every fold")
    .option("--json", "write the metrics as JSON")
    .addHelpText(
      "after",
      formatExamples({
        "foldback replay": "replay the newest sessions of the agents on this machine",
        "foldback replay session.jsonl --html replay.html": "compare three budgets, and look at each fold",
        "foldback replay ~/.claude/projects --budget 64k,128k": "choose a budget from all your sessions",
        "foldback replay logs/ --budget 100k --preset default,forge": "compare two policies",
      }),
    )
    .action(async (paths: string[], flags: ReplayFlags) => {
      const { handleReplay } = await import("./replay-handler.ts");
      await handleReplay(paths, flags);
    });
}
