// Measures the time and the peak resident memory of reading generated logs.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runCli, startProcess } from "../support/child-process.mjs";
import { markAsDetail, renderTable } from "../support/markdown.mjs";
import { toMegabytes } from "../support/memory.mjs";
import { findMaxBy } from "../support/statistics.mjs";
import { createTemporaryDirectory } from "../support/temporary-directory.mjs";
import { LOG_FORMATS, writeLog } from "./write-log.mjs";

const LARGE_LOG_BYTES = 500e6;
const VARIANT_LOG_BYTES = 100e6;
const EMPTY_LOG_BYTES = 1;
const DEFAULT_FORMAT = "Claude Code";
const READER_PATH = fileURLToPath(new URL("read-log.mjs", import.meta.url));
const path = join(createTemporaryDirectory(), "log.json");

/** Each function returns the peak memory of its process. */
const readWithCliFlags = () => startProcess([READER_PATH, path, "--limit-heap-growth"]).exited;
const READERS = {
  "`readConversations`": () => startProcess([READER_PATH, path]).exited,
  "CLI, reading": readWithCliFlags,
  "CLI `inspect`": () => runCli(["inspect", path]),
  "CLI `compact`": () => runCli(["compact", path]),
};

const VARIANTS = [
  ...Object.keys(LOG_FORMATS).map((format) => ({ name: format, format })),
  { name: "Gzip", compression: "gzip" },
  { name: "Zstd", compression: "zstd" },
  { name: "Cyrillic text", text: "cyrillic" },
  { name: "Chinese text", text: "chinese" },
];
const WORST_CASE = { name: "An arrow in every message", text: "arrow" };

/** Returns the measurement of each of `readers` on one log. */
async function measureReaders(readers, logOptions) {
  await writeLog(path, { format: DEFAULT_FORMAT, ...logOptions });
  const measurements = [];
  for (const readLog of readers) {
    const startMs = performance.now();
    const peakBytes = await readLog();
    measurements.push({ peakBytes, seconds: (performance.now() - startMs) / 1000 });
  }
  rmSync(path);
  return measurements;
}

function buildRow(name, { byteCount, measurement: { seconds, peakBytes }, baseline }) {
  return {
    Reader: name,
    "Log MB": toMegabytes(byteCount),
    Seconds: seconds,
    "Peak MB": toMegabytes(peakBytes),
    "Growth ÷ size": (peakBytes - baseline.peakBytes) / byteCount,
  };
}

async function measureInterfaces({ rowPattern, scale }) {
  const names = Object.keys(READERS).filter((name) => name.match(rowPattern));
  if (names.length === 0) return [[], []];
  const readers = names.map((name) => READERS[name]);
  const baselines = await measureReaders(readers, { byteCount: EMPTY_LOG_BYTES });
  const tables = [];
  for (const byteCount of [LARGE_LOG_BYTES * scale, (LARGE_LOG_BYTES * scale) / 10]) {
    const measurements = await measureReaders(readers, { byteCount });
    tables.push(
      names.map((name, index) =>
        buildRow(name, { byteCount, measurement: measurements[index], baseline: baselines[index] }),
      ),
    );
  }
  return tables;
}

async function measureVariants(variants, { rowPattern, scale }) {
  const byteCount = VARIANT_LOG_BYTES * scale;
  const [baseline] = await measureReaders([readWithCliFlags], { byteCount: EMPTY_LOG_BYTES });
  const rows = [];
  for (const { name, ...logOptions } of variants.filter(({ name }) => name.match(rowPattern))) {
    const [measurement] = await measureReaders([readWithCliFlags], { ...logOptions, byteCount });
    rows.push(buildRow(name, { byteCount, measurement, baseline }));
  }
  return rows;
}

export async function runBenchmark(options) {
  const [largeRows, tenthRows] = await measureInterfaces(options);
  const variantRows = await measureVariants(VARIANTS, options);
  const worstRow = findMaxBy(variantRows, (row) => row["Growth ÷ size"]);
  const summaryRows = [
    ...largeRows,
    ...(worstRow ? [{ ...worstRow, Reader: `The worst of ${variantRows.length} variants: ${worstRow.Reader}` }] : []),
    ...(await measureVariants([WORST_CASE], options)),
  ];
  return [renderTable(summaryRows), markAsDetail(renderTable([...tenthRows, ...variantRows]))];
}
