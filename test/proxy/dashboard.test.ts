import { hash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deleteScope } from "../../src/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import {
  buildChatBody,
  CHAT,
  CLI,
  createTempDirectory,
  fetchResponse,
  spawnCli,
  startMockProvider,
  startTestProxy,
  waitUntil,
} from "./support.ts";

const fetchData = async ({ dashboardUrl }, query) =>
  (await fetch(`${dashboardUrl}&${new URLSearchParams(query)}`)).json();

/** Resolves to the state once the default conversation has `count` attempts, each with its status. */
const waitForAttempts = (proxy, count) =>
  waitUntil(async () => {
    const state = await fetchData(proxy, { data: "state" });
    expect(state.selected.attempts.filter(({ status }) => status !== undefined)).toHaveLength(count);
    return state;
  });

async function fetchSentMessages(proxy, { selected }, number) {
  const { detail, messages } = await fetchData(proxy, { data: "attempt", conversation: selected.id, number });
  return detail.rows.map(({ message }) => JSON.parse(messages[message].json));
}

async function startDashboard(options, providerOptions) {
  const provider = await startMockProvider(providerOptions);
  return { provider, proxy: await startTestProxy(provider.url, { dashboard: true, window: 100_000, ...options }) };
}

test("the dashboard is off by default, and its path is never forwarded", async () => {
  const { provider, proxy } = await startDashboard({ dashboard: undefined });
  expect(proxy.dashboardUrl).toBeUndefined();
  for (const path of ["/foldback/dashboard?token=old", "/foldback/dashboard/?token=old"]) {
    expect((await fetchResponse(proxy, path)).headers["x-foldback-error"]).toBe("no_dashboard");
  }
  expect(provider.requests).toEqual([]);
});

test("the page and its data need the token, which is random and never logged, and may not be cached", async () => {
  const [{ proxy }, other] = [await startDashboard(), await startDashboard()];
  const getToken = ({ dashboardUrl }) => new URL(dashboardUrl).searchParams.get("token");
  for (const query of ["", "token=", `token=${getToken(other.proxy)}`]) {
    for (const data of ["", "state", "attempt"]) {
      expect((await fetchResponse(proxy, `/foldback/dashboard?data=${data}&${query}`)).status).toBe(403);
    }
  }
  for (const suffix of ["", "&data=state", "&data=attempt&conversation=none&number=x"]) {
    const { ok, headers } = await fetch(proxy.dashboardUrl + suffix);
    expect(ok).toBe(true);
    expect(headers.get("cache-control")).toBe("no-store");
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; connect-src 'self';/);
  }
  expect(JSON.stringify(proxy.events)).not.toContain(getToken(proxy));
});

test("a rejected attempt and its retry are each recorded as the provider received them", async () => {
  const { provider, proxy } = await startDashboard({}, { window: 6_000 });
  await fetchResponse(proxy, CHAT, { body: buildChatBody(30) });
  expect(provider.requests.length).toBeGreaterThan(1);
  const state = await waitForAttempts(proxy, provider.requests.length);
  for (const [index, { body }] of provider.requests.entries()) {
    expect(await fetchSentMessages(proxy, state, index + 1)).toEqual(body.messages);
  }
  const { attempts } = state.selected;
  expect([attempts[0], attempts.at(-1)]).toMatchObject([{ status: 400, retryReason: "tokens" }, { status: 200 }]);
  expect(state.conversations[0].totalTokens).toEqual(attempts.at(-1).tokens);
});

test("a request is recorded when compaction fails, and counted when it is not JSON", async () => {
  const { proxy } = await startDashboard();
  const body = buildChatBody(1);
  body.messages.push({ role: "narrator", content: 7 });
  await fetchResponse(proxy, CHAT, { body });
  await fetchResponse(proxy, CHAT, { body: "{not JSON" });
  const state = await waitForAttempts(proxy, 1);
  expect(state).toMatchObject({ unreadRequestCount: 1, selected: { attempts: [{ mode: "fallback" }] } });
  expect(await fetchSentMessages(proxy, state, 1)).toEqual(body.messages);
});

test("a conversation continues when its large requests go to another worker", async () => {
  const { provider, proxy } = await startDashboard({ budget: 8_000 });
  const body = buildChatBody(3);
  await fetchResponse(proxy, CHAT, { body: buildChatBody(2) });
  await waitForAttempts(proxy, 1);
  body.messages.at(-1).content = "A line of a long log.\n".repeat(100_000);
  await fetchResponse(proxy, CHAT, { body });
  expect(await fetchSentMessages(proxy, await waitForAttempts(proxy, 2), 2)).toEqual(
    provider.requests[1].body.messages,
  );
});

test("no credential is recorded, from a header, the query, a field or a tool's output", async () => {
  const { proxy } = await startDashboard();
  const body = buildChatBody(1, {
    api_key: "made-up-gateway-key",
    mcp_servers: [{ url: "https://user:made-up-password@mcp.invalid", headers: { "x-team": "made-up-header" } }],
  });
  body.messages[1].content = "My key is made-up-bearer-key";
  body.messages.at(-1).content = "KEY=made-up-bearer-key\nOTHER=made-up-query-key";
  const headers = { authorization: "Bearer made-up-bearer-key", cookie: "id=made-up-cookie" };
  await fetchResponse(proxy, `${CHAT}?key=made-up-query-key`, { body, headers });
  const state = await waitForAttempts(proxy, 1);
  const attempt = await fetchData(proxy, { data: "attempt", conversation: state.selected.id, number: 1 });
  expect(JSON.stringify(attempt)).toContain("KEY=[REDACTED]");
  expect(JSON.stringify([state, attempt])).not.toContain("made-up");
});

test("a conversation disappears when it is deleted from the store, or when its scope is", async () => {
  const path = createTempDirectory();
  const { proxy } = await startDashboard({ store: path, budget: 4_000 });
  const waitForCount = (count) =>
    waitUntil(async () => expect((await fetchData(proxy, { data: "state" })).conversations).toHaveLength(count));
  const sendRequest = (key, stepCount) =>
    fetchResponse(proxy, CHAT, { body: buildChatBody(stepCount), headers: { authorization: `Bearer ${key}` } });
  await Promise.all([sendRequest("folded", 30), sendRequest("short", 1), sendRequest("remaining", 2)]);
  await waitForCount(3);

  const store = createDiskStore({ path });
  await store.delete(proxy.events.find(({ action }) => action === "folded").conversation);
  await waitForCount(2);
  await deleteScope(store, hash("sha256", "short"));
  await waitForCount(1);
  await store.close();
});

test("under `run`, the URL is printed, and `foldback dashboard` prints it until the run ends", async () => {
  const env = { FOLDBACK_HOME: createTempDirectory() };
  const flags = ["--dashboard", "--upstream", (await startMockProvider()).url];
  const run = spawnCli(["run", ...flags, "--", process.execPath, CLI, "dashboard"], { env });
  expect(await run.exited).toBe(0);
  expect(run.output.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/foldback\/dashboard\?token=[\w-]{32}\n$/);
  expect(run.output.stderr).toContain(run.output.stdout);
  const directory = join(env.FOLDBACK_HOME, "dashboards");
  expect([readdirSync(directory), statSync(directory).mode & 0o777]).toEqual([[], 0o700]);
  expect(await spawnCli(["dashboard"], { env }).exited).toBe(1);
});

test("a secret in a message or a title is redacted, also where a long text is cut", async () => {
  const { proxy } = await startDashboard();
  const secret = `ghp_${"madeUp1".repeat(5)}`;
  const body = buildChatBody(1);
  body.messages[1].content = `Use ${secret} and DB_PASSWORD=madeUp1234`;
  body.messages.at(-1).content = `${"log line.\n".repeat(199_998)}${secret}\nend`;
  await fetchResponse(proxy, CHAT, { body });
  const state = await waitForAttempts(proxy, 1);
  await waitUntil(async () => {
    const attempt = await fetchData(proxy, { data: "attempt", conversation: state.selected.id, number: 1 });
    const json = JSON.stringify([state, attempt]);
    expect(["Use [REDACTED]", "more characters", "madeUp"].map((text) => json.includes(text))).toEqual([
      true,
      true,
      false,
    ]);
  });
});

const ADDRESS = "ann@example.com";
const buildTurn = (turn) => [
  { role: "user", content: `Has parcel ${turn} for ${ADDRESS} left the depot?` },
  { role: "assistant", content: `Parcel ${turn} for ${ADDRESS} has left the depot, and arrives on day ${turn + 2}.` },
];
const CHAT_MESSAGES = Array.from({ length: 8 }, (_, turn) => buildTurn(turn)).flat();

test.each([
  ["the first question, and sends it alone", [0, 1]],
  ["every message of a sliding history", [4, 13]],
])("the old text is not displayed after a client redacts %s", async (_, range) => {
  const { proxy } = await startDashboard();
  async function sendAndReadDashboard(messages, expectedCount) {
    await fetchResponse(proxy, CHAT, { body: { model: "gpt-5", messages } });
    return waitUntil(async () => {
      const { conversations } = await fetchData(proxy, { data: "state" });
      const responses = [];
      for (const { id: conversation } of conversations) {
        const { attempts } = (await fetchData(proxy, { data: "state", conversation })).selected;
        for (const [index, { status }] of attempts.entries())
          if (status) responses.push(await fetchData(proxy, { data: "attempt", conversation, number: index + 1 }));
      }
      expect(responses).toHaveLength(expectedCount);
      return JSON.stringify([conversations, responses]);
    });
  }
  await sendAndReadDashboard(CHAT_MESSAGES.slice(0, 9), 1);
  expect(await sendAndReadDashboard(CHAT_MESSAGES.slice(2, 11), 2)).toContain(ADDRESS);
  const redacted = JSON.parse(JSON.stringify(CHAT_MESSAGES.slice(...range)).replaceAll(ADDRESS, "[REDACTED]"));
  expect(await sendAndReadDashboard(redacted, 3)).not.toContain(ADDRESS);
});
