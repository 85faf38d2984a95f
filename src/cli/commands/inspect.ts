import type { Command } from "commander";
import { addInputFlags, type InputFlags, readInput } from "../input-flags.ts";
import { addPolicyFlags, loadPolicyOptions, type PolicyFlags } from "../policy-flags.ts";
import { formatExamples, formatJson, printWarning } from "../terminal.ts";

interface InspectFlags extends PolicyFlags, InputFlags {
  readonly json?: boolean;
}

export function addInspectCommand(program: Command): void {
  addInputFlags(addPolicyFlags(program.command("inspect")))
    .description("show the token usage, what a provider would reject, and what the policy would do")
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      formatExamples({
        "foldback inspect session.jsonl": "inspect an agent's log",
        "foldback inspect request.json --budget 32k": "see what a budget would fold",
        "foldback inspect request.json --json | jq .problems": "list what the provider would reject",
      }),
    )
    .action(async (_file: string | undefined, flags: InspectFlags, command: Command) => {
      const policy = await loadPolicyOptions(flags);
      const { request, format, source, model, warnings } = await readInput(command, flags);
      const [{ inspect }, { renderInspection }] = await Promise.all([
        import("../../logs/inspect.ts"),
        import("../render-inspection.ts"),
      ]);
      const inspection = await inspect(request, { format, model: flags.model ?? model, policy });
      process.stdout.write(
        flags.json
          ? formatJson({ source, ...inspection, warnings })
          : renderInspection(inspection, { source, options: policy }),
      );
      for (const warning of warnings) printWarning(warning);
    });
}
