import { DEFAULT_WINDOW } from "../providers/catalogue/catalogue.ts";
import type { Totals } from "../proxy/monitor.ts";
import { describeCost } from "./describe-cost.ts";
import type { ProxyFlags } from "./proxy-flags.ts";
import { formatCount, formatInteger } from "./terminal.ts";

const UNKNOWN_AGENT_HINT = "The agent may not read ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL.";

/** The last line of `foldback run`. `bypassHint` says why no request may have reached the proxy. */
export function formatRunSummary(totals: Totals, flags: ProxyFlags, bypassHint = UNKNOWN_AGENT_HINT): string {
  const { requests, folds, failures, storeFailures, guessedWindows, tokensBefore, tokensAfter, summaryTokens, costs } =
    totals;
  if (requests === 0) return `0 tokens saved: no request came through the proxy. ${bypassHint}`;
  const savedTokens = Math.max(0, tokensBefore - tokensAfter);
  const savedPercent = Math.round((100 * savedTokens) / (tokensBefore || 1));
  const costTexts = [costs.usd, costs.tokens].flatMap((cost) => (cost ? describeCost(cost) : []));
  return [
    `${flags.shadow ? "would have saved" : "saved"} ${formatInteger(savedTokens)} of ${formatInteger(tokensBefore)} input tokens (${savedPercent}%)`,
    ` in ${formatCount(requests, "request")}, with ${formatCount(folds, "fold")}.`,
    summaryTokens > 0 ? ` Summaries took ${formatCount(summaryTokens, "token")}.` : "",
    costTexts.length > 0 ? ` Estimated input cost: ${costTexts.join("; for other models, ")}.` : "",
    guessedWindows > 0 ? ` The window was a guess (${formatInteger(DEFAULT_WINDOW)} tokens); --window sets it.` : "",
    totals.budgetWarnings > 0
      ? " The system prompt and tools alone exceeded --budget, so folds retained little; raise it, or use auto."
      : "",
    storeFailures > 0 ? " The store failed, so recall may lack what was folded; --store selects another store." : "",
    failures > 0
      ? ` Compaction failed ${formatCount(failures, "time")}; ${flags.log ? "the log" : "--log FILE"} says why.`
      : "",
  ].join("");
}
