import axe from "axe-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchBrowser } from "../replay/launch-browser.mjs";

export const MARKUP = '</script><img src="/pixel" onerror="document.title = 1"><!-- $& <b>bold</b>';
export const PHONE = { viewport: { width: 340, height: 700 }, hasTouch: true, isMobile: true };
export const SCREENS = [
  ["light desktop", { colorScheme: "light" }],
  ["dark desktop", { colorScheme: "dark" }],
  ["light phone", { colorScheme: "light", ...PHONE }],
  ["dark phone", { colorScheme: "dark", ...PHONE }],
];

/** Launches one browser for a test file. A page fails its test if it logs an error or requests another origin. */
export async function createPageOpener() {
  const browser = await launchBrowser();
  afterAll(() => browser.close());
  return async (url, options) => {
    const page = await browser.newPage(options);
    const faults = [];
    const allowedPrefix = url.split(/[?#]/)[0];
    page.on("request", (request) => request.url().startsWith(allowedPrefix) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().startsWith("Failed to load") || faults.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const pollText = (locator) => expect.poll(() => locator.textContent(), { timeout: 30_000 });
export const getList = (page, name) => page.getByRole("region", { name, exact: true });
export const selectTab = (page, name) => page.getByRole("radio", { name: new RegExp(`^${name}`) }).check();

/** Opens every row of a list, and returns the text of each: that of its parts, and that of its originals. */
export async function readRows(page, name) {
  const list = getList(page, name);
  await list.locator("li > details").evaluateAll((rows) => rows.map((row) => row.setAttribute("open", "")));
  await expect.poll(() => list.locator("li > details:not(:has(.content))").count(), { timeout: 30_000 }).toBe(0);
  return list.locator("li > details").evaluateAll((rows) =>
    rows.map((row) => {
      const readText = (selector) => [...row.querySelectorAll(selector)].map((pre) => pre.textContent).join("\n");
      return {
        number: row.querySelector(".number").textContent,
        badge: row.querySelector(".badge")?.textContent,
        text: readText(":scope > .content > div > pre, :scope > .box > .content > div > pre"),
        original: readText(".original .content > div > pre"),
      };
    }),
  );
}

/** Checks WCAG 2.2 AA, and that nothing is wider than the screen or cut off by it. */
export async function expectAccessibleLayout(page) {
  await page.evaluate(axe.source);
  const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];
  const { violations } = await page.evaluate((runOnly) => window.axe.run({ runOnly }), tags);
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
  const overflowing = await page
    .locator(".card, td, .plot text, .stepper, .segmented")
    .evaluateAll(
      (elements, width) =>
        elements
          .filter(
            (element) => element.getBoundingClientRect().left < 0 || element.getBoundingClientRect().right > width,
          )
          .map(({ outerHTML }) => outerHTML.slice(0, 100)),
      page.viewportSize().width,
    );
  expect(overflowing).toEqual([]);
}
