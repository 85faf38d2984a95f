import type { Command } from "commander";
import { loadDashboardUrls } from "../dashboard-urls.ts";
import { formatExamples } from "../terminal.ts";

export function addDashboardCommand(program: Command): void {
  program
    .command("dashboard")
    .description("print the URL of each dashboard that `run` or `serve` is serving")
    .addHelpText("after", formatExamples({ "foldback dashboard": "get the URL while an agent has the other terminal" }))
    .action(() => {
      const urls = loadDashboardUrls();
      for (const url of urls) process.stdout.write(`${url}\n`);
      if (urls.length > 0) return;
      process.stderr.write("No dashboard is running. Add --dashboard to `foldback run` or `foldback serve`.\n");
      process.exitCode = 1;
    });
}
