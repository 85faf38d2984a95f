import { type Command, InvalidArgumentError, Option } from "commander";
import { addInputFlags, createFormatOption } from "../input-flags.ts";
import { addPolicyFlags } from "../policy-flags.ts";
import { createStoreOption } from "../store-flag.ts";
import { formatExamples } from "../terminal.ts";
import type { CompactFlags } from "./compact-handler.ts";

function parseIndex(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a message index, such as 40.");
  return Number(text);
}

export function addCompactCommand(program: Command): void {
  addInputFlags(addPolicyFlags(program.command("compact")))
    .description("fit a conversation into its budget: the request to stdout, the report to stderr")
    .option("--max", "fold every foldable message, even if the request is within the budget")
    .addOption(
      new Option("--through <index>", "fold the messages up to this one, counted from 0")
        .argParser(parseIndex)
        .conflicts("max"),
    )
    .option("--summary-file <path>", "fold now, with this file's text as the summary")
    .addOption(createFormatOption("--to", "convert the request to this format"))
    .option("--focus <text>", "the summary's focus, if a summarizer is configured")
    .addOption(createStoreOption())
    .option("--json", "write the report as JSON")
    .addHelpText(
      "after",
      formatExamples({
        "foldback compact request.json --budget 32k > smaller.json": "compact a request that is over 32,000 tokens",
        "cat messages.json | foldback compact --max": "compact a list of messages, regardless of its size",
        "foldback compact session.jsonl --to openai-chat --model gpt-5": "convert an agent's session for another model",
      }),
    )
    .action(async (_file: string | undefined, flags: CompactFlags, command: Command) => {
      const { handleCompact } = await import("./compact-handler.ts");
      await handleCompact(command, flags);
    });
}
