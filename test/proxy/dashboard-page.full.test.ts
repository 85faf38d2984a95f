import { expect, test } from "vitest";
import {
  createPageOpener,
  expectAccessibleLayout,
  getList,
  MARKUP,
  pollText,
  readRows,
  SCREENS,
  selectTab,
} from "../ui/browser.ts";
import { buildChatBody, CHAT, fetchResponse, RULE, startMockProvider, startTestProxy } from "./support.ts";

const openPage = await createPageOpener();

/** A tool loop with markup in its task, an interrupted call, and a result that must be clipped at step 20. */
function buildBody(stepCount) {
  const body = buildChatBody(stepCount, { model: "gpt-5" });
  body.messages[1].content = `${MARKUP} ${RULE}`;
  body.messages[3] = { role: "user", content: "Skip that file." };
  if (stepCount >= 20) body.messages[41].content = buildChatBody(1, { lines: 900 }).messages[3].content;
  return body;
}

async function startDashboard(options) {
  const provider = await startMockProvider();
  const proxy = await startTestProxy(provider.url, { dashboard: true, budget: 5_000, ...options });
  return { provider, proxy, sendRequest: (body) => fetchResponse(proxy, CHAT, { body }) };
}

async function expectPageToShow(page, { messages, ...fields }) {
  const [fieldsRow, ...rows] = await readRows(page, "Sent");
  expect(JSON.parse(fieldsRow.text)).toEqual(fields);
  expect(rows.map(({ text }) => text)).toEqual(
    messages.map(({ content, tool_calls }) => content ?? `path: ${JSON.parse(tool_calls[0].function.arguments).path}`),
  );
  const blocks = getList(page, "Sent").locator(".json:not(.original *)");
  await blocks.evaluateAll((all) => all.map((block) => block.setAttribute("open", "")));
  const readJson = async () => (await blocks.locator("pre").allTextContents()).map((text) => JSON.parse(text));
  await expect.poll(readJson, { timeout: 30_000 }).toEqual(messages);
}

const waitForRequest = (page, text) => pollText(page.locator("#request")).toMatch(new RegExp(`^${text}.*Status 200`));

test("the page follows a conversation, and shows each request as the provider received it", async () => {
  const { provider, proxy, sendRequest } = await startDashboard();
  const page = await openPage(proxy.dashboardUrl);
  await pollText(page.locator("h1")).toBe("Waiting for a request");
  for (let stepCount = 1; stepCount <= 20; stepCount++) await sendRequest(buildBody(stepCount));
  await waitForRequest(page, "Request 20 of 20");
  await expectPageToShow(page, provider.requests[19].body);
  expect(await page.locator("tbody").textContent()).toContain(MARKUP);
  expect(await page.locator("img").count()).toBe(0);
  await selectTab(page, "Clipped");
  expect((await readRows(page, "Clipped"))[0].original).toBe(buildBody(20).messages[41].content);
  await selectTab(page, "Folded");
  expect((await readRows(page, "Folded")).find(({ number }) => number === "m5").text).toBe(
    buildBody(2).messages[5].content,
  );

  await page.getByRole("slider").first().press("Home");
  await waitForRequest(page, "Request 1 of 20");
  await expectPageToShow(page, provider.requests[0].body);
  await selectTab(page, "Inserted");
  expect(await readRows(page, "Inserted")).toMatchObject([{ badge: "repair" }]);

  await page.getByLabel("Next fold").click();
  const foldIndex = proxy.events.filter(({ action }) => action).findIndex(({ action }) => action === "folded");
  await sendRequest(buildBody(21));
  await page.reload();
  await waitForRequest(page, `Request ${foldIndex + 1} of 21`);
  await expectPageToShow(page, provider.requests[foldIndex].body);
  await page.getByRole("button", { name: "Follow the newest" }).click();
  await waitForRequest(page, "Request 21 of 21");

  await proxy.close();
  await pollText(page.locator(".page-header")).toContain("Disconnected");
  await expectPageToShow(page, provider.requests[20].body);
  await page.getByLabel("Previous request").click();
  await pollText(page.locator("#request")).toContain("Request 20 cannot be loaded");
});

test("a slow transfer is not restarted by newer requests, and a failed one is retried", async () => {
  const { provider, proxy, sendRequest } = await startDashboard();
  const page = await openPage(proxy.dashboardUrl);
  const routes = [];
  await page.route(/data=attempt/, (route) => routes.push(route));
  const waitForRoutes = (count) => expect.poll(() => routes.length, { timeout: 30_000 }).toBe(count);
  await sendRequest(buildBody(1));
  await waitForRoutes(1);
  await sendRequest(buildBody(2));
  await waitForRequest(page, "Request 2 of 2");
  expect(routes).toHaveLength(1);

  await routes[0].continue();
  await waitForRequest(page, "Request 1 of 2");
  await waitForRoutes(2);
  await routes[1].abort();
  await page.unrouteAll();
  await page.getByRole("slider").first().press("Home");
  await sendRequest(buildBody(3));
  await waitForRequest(page, "Request 1 of 3");
  await page.getByLabel("Next request").click();
  await waitForRequest(page, "Request 2 of 3");
  await expectPageToShow(page, provider.requests[1].body);
});

test("in shadow mode the page shows the unchanged request, and on demand the compacted one", async () => {
  const { provider, proxy, sendRequest } = await startDashboard({ shadow: true });
  await sendRequest(buildChatBody(16));
  const page = await openPage(proxy.dashboardUrl);
  await waitForRequest(page, "Request 1 of 1");
  await expectPageToShow(page, provider.requests[0].body);
  await page.getByRole("radio", { name: "As Foldback would send it" }).check();
  await pollText(getList(page, "Would be sent")).toContain("<foldback-record");
});

test.each(SCREENS)("the page meets WCAG AA and fits a %s", async (_, options) => {
  const { proxy, sendRequest } = await startDashboard();
  for (const body of [buildChatBody(0), buildBody(19), buildBody(20)]) await sendRequest(body);
  const page = await openPage(`${proxy.dashboardUrl}#tab=clipped&search=order`, options);
  await waitForRequest(page, "Request 2 of 2");
  await getList(page, "Clipped").waitFor();
  await expectAccessibleLayout(page);
  await page.getByRole("button", { name: /^Tidy the project/ }).click();
  await waitForRequest(page, "Request 1 of 1");
});
