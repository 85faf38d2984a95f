import { once } from "node:events";
import type { Command } from "commander";
import type { Store } from "../../stores/store.ts";
import { parseCount } from "../quantities.ts";
import { createStoreOption, runWithStore } from "../store-flag.ts";
import { formatExamples, printWarning } from "../terminal.ts";

async function serveMcp({ store: pathOrUrl, pageTokens }: { store?: string; pageTokens?: number }): Promise<void> {
  const [{ serveStdio }, { createMcpServer }, { EXCHANGE_VARIABLE, takeAnswer }] = await Promise.all([
    import("@modelcontextprotocol/server/stdio"),
    import("../../integrations/mcp/index.ts"),
    import("../../proxy/recall-exchange.ts"),
  ]);
  const exchangeDirectory = process.env[EXCHANGE_VARIABLE];
  const findAnswer = exchangeDirectory ? takeAnswer.bind(undefined, exchangeDirectory) : undefined;
  const onerror = ({ message }: Error): void => printWarning(message);
  async function serveStore(store: Store): Promise<void> {
    serveStdio(() => createMcpServer({ store, pageTokens, findAnswer }), { onerror });
    await Promise.race([once(process.stdin, "end"), once(process.stdin, "close")]);
  }
  if (!findAnswer) return runWithStore(pathOrUrl, serveStore);
  // Under `foldback run` the proxy answers most calls, so a store that fails must not keep the agent from starting.
  const store = (await import("../create-lazy-store.ts")).createLazyStore(pathOrUrl, onerror);
  await serveStore(store).finally(() => store.close());
}

export function addMcpCommand(program: Command): void {
  program
    .command("mcp")
    .description("serve the recall tool to an agent, over MCP on stdio")
    .addOption(createStoreOption())
    .option("--page-tokens <n>", "the maximum tokens in one tool result (default: 2000)", parseCount)
    .addHelpText(
      "after",
      formatExamples({ "claude mcp add foldback -- foldback mcp": "give Claude Code the recall tool" }),
    )
    .action(serveMcp);
}
