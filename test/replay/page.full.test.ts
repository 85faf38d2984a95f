import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { foldbackSubject, replayWithPage } from "../../dist/replay/index.js";
import { buildHistory } from "../support/chat.ts";
import {
  createPageOpener,
  expectAccessibleLayout,
  getList,
  MARKUP,
  PHONE,
  pollText,
  readRows,
  SCREENS,
  selectTab,
} from "../ui/browser.ts";
import { generateIrregularSession } from "./generate-session.ts";

const openPage = await createPageOpener();
const directory = mkdtempSync(join(tmpdir(), "foldback-page-"));
afterAll(() => rmSync(directory, { recursive: true }));

const session = generateIrregularSession(90);
session.messages[1].content += MARKUP;
const clippedMessages = buildHistory("sutra", { r: 9_000 });

/** The messages of each request that the 5k subject returned. */
const sentRequests = [];
const smallSubject = foldbackSubject({ name: "5k", options: { budget: 5_000 } });
function createRecordingCompactor(options) {
  const compactor = smallSubject.create(options);
  return {
    async prepare(...args) {
      const result = await compactor.prepare(...args);
      sentRequests.push(result.request.messages);
      return result;
    },
  };
}
const keepLastMessages = async ({ messages }) => ({ request: { messages: messages.slice(-2) } });
const { page: html, result } = await replayWithPage({
  transcripts: [
    { name: MARKUP, request: session },
    { name: "clipped", request: { model: "unpriced", messages: clippedMessages } },
  ],
  subjects: [
    { ...smallSubject, create: createRecordingCompactor },
    foldbackSubject({ name: "16k", options: { budget: 16_000 } }),
    { name: "last 2", create: () => ({ prepare: keepLastMessages }) },
  ],
});
writeFileSync(join(directory, "page.html"), html);

async function openReplay(fragment = "transcript=1&policy=5k", options = {}) {
  const page = await openPage(`${pathToFileURL(join(directory, "page.html"))}#${fragment}`, options);
  await page
    .locator(fragment.includes("transcript") ? ".panes" : "table")
    .first()
    .waitFor();
  return page;
}
const getHeading = (page) => page.locator("#request h2");

test("at each fold the page lists the messages that were sent, and every other message as folded", async () => {
  const page = await openReplay();
  const { folds } = result.transcripts[0].runs[0];
  expect(folds).toBeGreaterThan(2);
  await selectTab(page, "Folded");
  for (let fold = 1; fold <= folds; fold++) {
    if (fold > 1) await page.getByLabel("Next fold").click();
    await page.getByText(`Fold ${fold} of ${folds}`).waitFor();
    const requestIndex = Number(await page.getByRole("spinbutton").inputValue()) - 1;
    const rows = await readRows(page, "Sent");
    const messages = sentRequests[requestIndex];
    expect(rows.map(({ text }, index) => text.slice(0, messages[index].tool_calls ? 0 : undefined))).toEqual(
      messages.map(({ content, tool_calls }) => (tool_calls ? "" : content)),
    );
    const historyLength = session.messages.flatMap(({ role }, index) => (role === "assistant" ? index : []))[
      requestIndex
    ];
    const foldedCount = historyLength - rows.filter(({ number }) => number).length;
    expect(await page.getByRole("radio", { name: `Folded ${foldedCount}`, exact: true }).count()).toBe(1);
    const sentTokens = await page.locator(".bar b").last().textContent();
    expect(await page.locator(".panes header").first().textContent()).toContain(`${sentTokens} tokens`);
  }
  expect(await page.getByLabel("Next fold").isDisabled()).toBe(true);
});

test("a transcript's markup is rendered as text", async () => {
  const page = await openReplay("transcript=1&policy=5k&request=1");
  expect((await readRows(page, "Sent"))[1].text).toContain(MARKUP);
  expect(await page.locator("option").nth(1).textContent()).toBe(MARKUP);
  await page.getByRole("searchbox").fill(MARKUP);
  await pollText(page.locator("pre mark")).toBe(MARKUP);
  expect(await page.locator("img").count()).toBe(0);
});

test("a search says whether text is kept, in the digest or recallable only", async () => {
  const page = await openReplay("transcript=1&policy=5k&request=90");
  for (const [query, verdict] of [
    ["a CODING   agent", "Kept"],
    ["Leave the exports", "In the digest"],
    ["trace line 4000 ", "Recallable only"],
    ["kubernetes", "Not found"],
  ]) {
    await page.getByRole("searchbox").fill(query);
    await pollText(page.getByRole("status")).toMatch(new RegExp(`^${verdict}`));
  }
});

test("a search can match case, and links to the first request that has text from later in the transcript", async () => {
  const page = await openReplay("transcript=1&policy=5k&request=1&search=A+CODING+agent");
  await pollText(page.getByRole("status")).toMatch(/^Kept/);
  await page.getByLabel("Match case").check();
  await pollText(page.getByRole("status")).toMatch(/^Not found[^\d]*$/);

  const query = "Leave the exports";
  const messageIndex = session.messages.findIndex(({ content }) => content?.includes(query));
  const expectedNumber = session.messages.slice(0, messageIndex).filter(({ role }) => role === "assistant").length + 1;
  await page.getByRole("searchbox").fill(query);
  await page.getByRole("button", { name: `It first appears in request ${expectedNumber}.` }).click();
  await pollText(getHeading(page)).toBe(`Request ${expectedNumber} of 90`);
  await pollText(page.getByRole("status")).toMatch(/^Kept/);
});

test("a run that was only clipped opens at its clip, with the original", async () => {
  const page = await openReplay("transcript=2&policy=5k");
  const [clip] = await readRows(page, "Clipped");
  expect(clip).toMatchObject({ badge: "clipped", original: clippedMessages[3].content });
  expect(clip.text).toBe(sentRequests.at(-1)[3].content);
});

test("the totals follow the transcript and the policy, and a reload keeps the selection", async () => {
  const page = await openReplay("");
  const tiles = page.locator(".tiles");
  await pollText(tiles).toContain("in 92 requests");
  await page.getByLabel("Transcript").selectOption({ index: 1 });
  await page.getByRole("radio", { name: "16k" }).check();
  await pollText(tiles).toContain(`Folds${result.transcripts[0].runs[1].folds} in 90 requests`);
  await page.getByRole("spinbutton").fill("77");
  await page.getByRole("searchbox").fill("invoice");
  await selectTab(page, "Clipped");
  await pollText(getHeading(page)).toBe("Request 77 of 90");
  const text = await page.locator("#request").textContent();
  await page.reload();
  await pollText(page.locator("#request")).toBe(text);
  expect(await page.getByRole("searchbox").inputValue()).toBe("invoice");
  await page.goBack();
  await pollText(tiles).toContain("in 92 requests");
});

test("an invalid selection in the URL falls back to the defaults", async () => {
  const page = await openReplay("transcript=1&policy=none&request=1e9&tab=constructor&search=(");
  expect(await page.getByRole("radio", { checked: true }).count()).toBe(2);
});

test("lost text is listed, and selecting it opens the request that lacked it", async () => {
  const page = await openReplay("transcript=1&policy=last+2");
  for (const name of ["Names", "Lines", "User messages"]) {
    const button = getList(page, name).getByRole("button").first();
    const [, number] = /request (\d+)$/.exec(await button.textContent());
    await button.click();
    await pollText(getHeading(page)).toBe(`Request ${number} of 90`);
    await pollText(page.getByRole("status")).toMatch(/^Not sent/);
  }
  expect(await page.getByLabel("Match case").isChecked()).toBe(true);
  expect(await page.locator(".panes").textContent()).toContain("no manifest");
});

test("requests and rows can be opened by keyboard and by touch", async () => {
  const page = await openReplay(undefined, PHONE);
  await page.getByRole("slider").first().press("End");
  await page.keyboard.press("ArrowLeft");
  await pollText(getHeading(page)).toBe("Request 89 of 90");
  const rows = getList(page, "Sent").locator("summary");
  await rows.first().press("Enter");
  await pollText(getList(page, "Sent").locator("pre")).toBe(session.messages[0].content);
  await rows.first().tap();
  await getList(page, "Sent").locator("pre").waitFor({ state: "detached" });
  await page.getByRole("slider").first().tap();
  await pollText(getHeading(page)).toMatch(/^Request [34]\d of/);
});

test.each(SCREENS)("the page meets WCAG AA and fits a %s", async (_, options) => {
  for (const fragment of ["", "transcript=1&policy=5k&search=invoice", "transcript=2&policy=5k"]) {
    await expectAccessibleLayout(await openReplay(fragment, options));
  }
});
