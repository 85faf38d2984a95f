import { expect, test } from "vitest";
import { createLazyStore } from "../../src/cli/create-lazy-store.ts";
import { createCompactor } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { runCli } from "../cli/run-cli.ts";
import { closeAfterTest, createTempDirectory } from "./fixtures.ts";
import { buildTenantHistory } from "./tenant-suite.ts";

async function createFixture() {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  const history = buildTenantHistory("alderney", 30);
  history[3].content += "\0\ud83d\x9b\u202e\u{e0041}";
  const compactor = createCompactor({ store, budget: 6000 });
  const { conversation: id } = (await compactor.prepare(history, { scope: "user 1" })).report;
  await compactor.prepare(buildTenantHistory("birchwood", 30), { scope: "user 2" });
  return { store, id, history, runOnStore: (...args) => runCli([...args, "--store", path]) };
}

test("--scope limits list, export and recall to one tenant", async () => {
  const { id, history, runOnStore } = await createFixture();
  expect(JSON.parse(runOnStore("conversations", "--scope", "user 1", "--json").stdout)).toMatchObject([{ id }]);
  const exported = JSON.parse(runOnStore("conversations", "export", "--scope", "user 1").stdout);
  expect(exported).toMatchObject({ id, format: "openai-chat" });
  expect(exported.messages.slice(0, 9)).toEqual(
    history.slice(1, 10).map((message, index) => ({ number: index + 1, message })),
  );
  expect(runOnStore("recall", "m5", "--scope", "user 1").stdout).toBe(history[5].content);
});

test("export keeps the numbers of an HTTP body exact", async () => {
  const path = createTempDirectory();
  const messages = buildTenantHistory("alderney", 30);
  messages[3].extra = "NUMBERS";
  const body = JSON.stringify({ model: "m", messages }).replace('"NUMBERS"', "[19.90,12345678901234567891]");
  const store = closeAfterTest(createDiskStore({ path }));
  const fetch = createFetch({ store, budget: 6000, summarize: false, fetch: async () => Response.json({}) });
  await fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body });
  expect(runCli(["conversations", "export", "--store", path]).stdout).toContain("[19.90,12345678901234567891]");
});

test.each(["postgres:/me:hunter2@localhost/db", "host=localhost password=hunter2"])(
  "%s is no directory",
  (location) => {
    const { status, stderr } = runCli(["conversations", "--store", location]);
    expect([status, stderr.includes("hunter2")]).toEqual([2, false]);
  },
);

test("a lazy store that cannot be opened does not report its conversation as deleted", async () => {
  const store = createLazyStore("package.json", () => {});
  const compactor = createCompactor({ store, budget: 6000, summarize: () => "Notes." });
  expect((await compactor.compact(buildTenantHistory("alderney", 30))).report.warnings).toEqual([]);
});

test("delete --scope deletes one tenant, and nothing without a tenant or an id", async () => {
  const { store, id, runOnStore } = await createFixture();
  const runDelete = (...args) => runOnStore("conversations", "delete", ...args).status;
  expect([runDelete(), runDelete("--scope", ""), runDelete(id, "--scope", "user 2")]).toEqual([2, 2, 3]);
  expect(runDelete("--scope", "user 2", "--dry-run")).toBe(0);
  expect(await store.list()).toHaveLength(2);
  // The read precedes the command with no timer between them, so a snapshot left open would block the wiping.
  await store.keys(id);
  expect(runDelete("--scope", "user 2")).toBe(0);
  expect(await store.list()).toMatchObject([{ id }]);
});

test("--scope with a store directory that does not exist is an error", () => {
  const path = `${createTempDirectory()}/mistyped`;
  expect(runCli(["conversations", "delete", "--scope", "user 1", "--store", path]).status).toBe(2);
});

test("copy writes one tenant to another store, and can be repeated", async () => {
  const { store, id, history, runOnStore } = await createFixture();
  const path = createTempDirectory();
  for (const _ of ["first", "repeated"])
    expect(runOnStore("conversations", "copy", "--to", path, "--scope", "user 1").stderr).toContain("Copied 1 ");
  const { bytes, scope } = (await store.list()).find((conversation) => conversation.id === id);
  expect(await closeAfterTest(createDiskStore({ path })).list()).toMatchObject([{ id, bytes, scope }]);
  expect(runCli(["recall", "m5", "--store", path]).stdout).toBe(history[5].content);
});
