// Times `prepare` on requests of unusual shapes, at one size and at a tenth of it.
import { markAsDetail, renderTable } from "../support/markdown.mjs";
import { toMegabytes } from "../support/memory.mjs";
import { runIsolated } from "../support/run-isolated.mjs";
import { CASES } from "./cases.mjs";

const RUN_COUNT = 3;

/** Returns the fastest run, because other load on the host only adds time. */
async function measureShape(name, count) {
  const runs = [];
  while (runs.length < RUN_COUNT)
    runs.push(await runIsolated(new URL("measure-shape.mjs", import.meta.url), { name, count: Math.ceil(count) }));
  return runs.sort((a, b) => a.durationMs - b.durationMs)[0];
}

export async function runBenchmark({ rowPattern, scale }) {
  const [summaryRows, detailRows] = [[], []];
  for (const name of Object.keys(CASES).filter((name) => name.match(rowPattern))) {
    console.error(`Shapes: ${name}`);
    const count = CASES[name].count * scale;
    const [small, large] = [await measureShape(name, count / 10), await measureShape(name, count)];
    summaryRows.push({
      Shape: name,
      Count: count,
      "CPU ms": large.durationMs,
      "÷ a tenth": large.durationMs / small.durationMs,
      "Stall ms": large.stallMs,
      "Peak MB": toMegabytes(large.peakBytes),
      "÷ a tenth's": large.peakBytes / small.peakBytes,
    });
    detailRows.push({
      Shape: name,
      "Body MB": toMegabytes(large.bodyBytes),
      Outcome: large.outcome,
      "A tenth: outcome": small.outcome,
      "A tenth: CPU ms": small.durationMs,
      "A tenth: peak MB": toMegabytes(small.peakBytes),
    });
  }
  return [renderTable(summaryRows), markAsDetail(renderTable(detailRows))];
}
