// Times how long a browser takes to open a 5,000-request run on the replay page and on the dashboard.
// It requires chromium on PATH.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createCompactor } from "../dist/index.js";
import { foldbackSubject, replayWithPage } from "../dist/replay/index.js";
import { formats } from "../src/providers/registry.ts";
import { createAttemptRecorder } from "../src/proxy/dashboard/create-attempt-recorder.ts";
import { createDashboard } from "../src/proxy/dashboard/create-dashboard.ts";
import { startListener } from "../src/proxy/listen.ts";
import { generateSession } from "../test/replay/generate-session.ts";
import { launchBrowser } from "../test/replay/launch-browser.mjs";
import { buildLimitCells, renderTable } from "./support/markdown.mjs";
import { computeMedian } from "./support/statistics.mjs";
import { createTemporaryDirectory } from "./support/temporary-directory.mjs";

const RUN_COUNT = 5;
const REQUEST_COUNT = 5_000;
const MAX_OPEN_MS = 2_000;

async function writeReplayPage(session) {
  const { page } = await replayWithPage({
    transcripts: [{ name: "generated", request: session }],
    subjects: [32, 64, 128].map((size) => foldbackSubject({ name: `${size}k`, options: { budget: 1_000 * size } })),
  });
  const path = join(createTemporaryDirectory(), "replay.html");
  writeFileSync(path, page);
  return pathToFileURL(path).href;
}

/** Fills a dashboard in this process. Through a proxy, every request would carry its whole history. */
async function fillDashboard(session) {
  const dashboard = createDashboard({ isShadow: false, findDeletedConversations: async () => [] });
  const compactor = createCompactor({ budget: 64_000 });
  let recorded = Promise.withResolvers();
  const recorder = createAttemptRecorder({
    isShadow: false,
    onError: (error) => recorded.reject(error),
    updateDashboard(update) {
      if (update.type === "outcome") recorded.resolve();
      return dashboard.applyUpdate(update);
    },
  })({ format: formats["openai-chat"], scope: "", credentials: [] });
  for (const [index, { role }] of session.messages.entries()) {
    if (role !== "assistant") continue;
    const clientRequest = { ...session, messages: session.messages.slice(0, index) };
    const prepared = await compactor.prepare(clientRequest);
    recorded = Promise.withResolvers();
    recorder.recordAttempt({ clientRequest, prepared, response: Promise.resolve({ status: 200 }) });
    await recorded.promise;
  }
  return dashboard;
}

/** Each time runs from an action to the first frame that shows its result. */
async function measurePage(browser, name, url) {
  const samples = [];
  for (let run = 0; run < RUN_COUNT; run++) {
    const page = await browser.newPage();
    const devTools = await page.context().newCDPSession(page);
    await devTools.send("Performance.enable", { timeDomain: "threadTicks" });
    const getCpuMs = async () =>
      1_000 * (await devTools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
    const measureMs = async (runAction, selector) => {
      const startMs = performance.now();
      await runAction();
      await page.waitForFunction((query) => document.querySelector(query), selector);
      await page.evaluate(() => new Promise(requestAnimationFrame));
      return performance.now() - startMs;
    };
    samples.push([
      await measureMs(() => page.goto(url), ".panes li"),
      await getCpuMs(),
      await measureMs(() => page.getByRole("searchbox").fill("settleRefundRules"), "search .badge"),
    ]);
    await page.close();
  }
  const getMedian = (index) => Math.round(computeMedian(samples.map((sample) => sample[index])));
  return {
    "Median milliseconds": name,
    Search: getMedian(2),
    "Open, CPU of the page's thread": getMedian(1),
    Open: getMedian(0),
    ...buildLimitCells(getMedian(0), MAX_OPEN_MS),
  };
}

export async function runBenchmark() {
  const browser = await launchBrowser();
  try {
    const session = generateSession(REQUEST_COUNT);
    const replayUrl = `${await writeReplayPage(session)}#request=${REQUEST_COUNT}`;
    const replayRow = await measurePage(browser, "Replay page, three budgets", replayUrl);
    const dashboard = await fillDashboard(session);
    const listener = await startListener(dashboard.handleRequest);
    const dashboardUrl = `${listener.url}/?token=${dashboard.token}`;
    const dashboardRow = await measurePage(browser, "Dashboard", dashboardUrl).finally(() => listener.close(0));
    return [renderTable([replayRow, dashboardRow])];
  } finally {
    await browser.close();
  }
}
