// Renders docs/replay.png from a generated session. It requires chromium on PATH.
//   node scripts/replay-picture.mjs

import { foldbackSubject, replayWithPage } from "../src/replay/index.ts";
import { generateSession } from "../test/replay/generate-session.ts";
import { launchBrowser } from "../test/replay/launch-browser.mjs";

const { page: html } = await replayWithPage({
  transcripts: [{ name: "a generated coding session", request: generateSession(600) }],
  subjects: [16, 32, 64].map((size) => foldbackSubject({ name: `${size}k`, options: { budget: 1_000 * size } })),
});

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1280, height: 640 }, deviceScaleFactor: 2 });
await page.setContent(html);
await page.getByRole("radio", { name: "32k" }).check();
for (let fold = 1; fold < 3; fold++) await page.getByLabel("Next fold").click();
await page.mouse.move(0, 0);
await page.evaluate(() => scrollTo(0, 0));
const { y, height } = await page.locator("#request").boundingBox();
const clip = { x: 0, y: 0, width: 1280, height: y + height + 13 };
await page.screenshot({ path: "docs/replay.png", fullPage: true, clip });
await browser.close();
