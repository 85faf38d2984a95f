// Times the folds of a running conversation, after histories of several lengths.
import { buildLimitCells, renderTable } from "../support/markdown.mjs";
import { runIsolated } from "../support/run-isolated.mjs";

const MAX_FOLD_MS = 15;
const CLIENTS = { "Full history": false, "History replaced": true };

export async function runBenchmark({ rowPattern, messageCounts }) {
  const rows = [];
  for (const [name, replacesHistory] of Object.entries(CLIENTS).filter(([name]) => name.match(rowPattern))) {
    for (const messageCount of messageCounts) {
      console.error(`Folds: ${name}, ${messageCount}`);
      const input = { name, replacesHistory, messageCount };
      const { noFoldMs, foldMs } = await runIsolated(new URL("measure-folds.mjs", import.meta.url), input);
      rows.push({
        Client: name,
        Messages: messageCount,
        "No fold, median ms": noFoldMs,
        "Fold, median ms": foldMs,
        ...buildLimitCells(foldMs, MAX_FOLD_MS),
      });
    }
  }
  return [renderTable(rows)];
}
