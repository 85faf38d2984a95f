import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { startPostgres } from "../stores/postgres-server.ts";
import { startProvider } from "../support/provider/index.ts";
import { generateUniqueText } from "../support/simulate-client.ts";

const EDITED = "The user keeps three beehives.";

async function startService(env) {
  const home = mkdtempSync(join(tmpdir(), "foldback-example-"));
  const args = ["--import", "./examples/chat-service/telemetry.ts", "examples/chat-service/server.ts"];
  const child = spawn(process.execPath, args, { env: { ...env, HOME: home, PORT: "0" } });
  onTestFinished(() => {
    child.kill();
    rmSync(home, { recursive: true });
  });
  const service = { output: "" };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (service.output += data));
  await vi.waitFor(() => expect(service.output).toContain("Listening"), { timeout: 120_000 });
  service.url = /http:\S+/.exec(service.output)[0];
  service.call = async (user, route, body) => {
    const [method, path] = route.split(" ");
    const response = await fetch(service.url + path, {
      method,
      headers: { "x-user": user },
      body: JSON.stringify(body),
    });
    return path.endsWith("/messages") ? response.text() : response.json();
  };
  return service;
}

/** Every row of every table, with binary columns as text. */
async function dumpDatabase(url) {
  const client = new pg.Client(url);
  await client.connect();
  const tables = await client.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
  const values = [];
  for (const { tablename } of tables.rows)
    values.push(...(await client.query(`SELECT * FROM ${tablename}`)).rows.flatMap(Object.values));
  await client.end();
  return values.map((value) => (Buffer.isBuffer(value) ? value.toString() : JSON.stringify(value))).join("\n");
}

test("two replicas of the chat service fold, compact, undo, export and delete for each tenant", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const beforeReplyTasks = [];
  const provider = await startProvider({
    async reply({ isSummary, raw }) {
      await beforeReplyTasks.shift()?.();
      return { text: isSummary ? "Generated notes." : generateUniqueText(`reply${raw.length}`, 300) };
    },
  });
  onTestFinished(provider.close);
  const env = { DATABASE_URL: postgres.url, OPENAI_API_KEY: "made-up", OPENAI_BASE_URL: `${provider.url}/v1` };
  const [first, second] = [await startService(env), await startService(env)];
  let questionCount = 0;
  async function askQuestion(user, service = first) {
    await service.call(user, "POST /chats/main/messages", {
      text: `Question ${questionCount++} from private-${user}.`,
    });
    return provider.requests.findLast(({ isSummary }) => !isSummary).raw;
  }
  const loadFolds = async (user) => (await second.call(user, "GET /chats/main")).folds;

  while ((await loadFolds("bob")).length === 0 && questionCount < 60) await askQuestion("bob");
  expect(await loadFolds("bob")).toMatchObject([{ isManual: false }]);
  for (let turn = 0; turn < 8; turn++) await askQuestion("ada");

  const preview = await second.call("ada", "POST /chats/main/compact", { preview: true });
  expect(preview.summary).toBe("Generated notes.");
  expect(await first.call("ada", "GET /account")).toEqual([]);
  await second.call("ada", "POST /chats/main/compact", { through: preview.endIndex, summary: EDITED });
  expect(await askQuestion("ada")).toContain(EDITED);
  expect(await loadFolds("ada")).toEqual([{ endIndex: preview.endIndex, isManual: true, summary: EDITED }]);
  expect(await second.call("ada", "POST /chats/main/compact", { through: 999 })).toEqual({
    error: expect.stringContaining('"through"'),
  });

  expect(await second.call("ada", "POST /chats/main/undo")).toBe(true);
  expect(await askQuestion("ada")).not.toContain("<foldback-record");
  expect(await loadFolds("ada")).toEqual([]);

  expect(await first.call("ada", "GET /account")).toHaveLength(1);
  const exported = JSON.stringify((await first.call("ada", "GET /account/export")).foldback);
  expect(exported).toContain("private-ada");
  expect(exported).not.toContain(EDITED);
  expect(exported).not.toContain("private-bob");
  expect(await dumpDatabase(postgres.url)).toContain(EDITED);

  const loadMessages = async () => (await first.call("ada", "GET /chats/main")).messages;
  const messageCount = (await loadMessages()).length;
  beforeReplyTasks.push(() => askQuestion("ada"));
  await second.call("ada", "POST /chats/main/compact", { through: messageCount - 3 });
  expect(await loadMessages()).toHaveLength(messageCount + 2);

  // The account is deleted, and its page is reloaded, while a response is in progress.
  beforeReplyTasks.push(() => first.call("ada", "DELETE /account").then(loadMessages));
  await askQuestion("ada");
  expect(await dumpDatabase(postgres.url)).not.toMatch(/private-ada|beehives/);
  expect(await askQuestion("bob", second)).toContain("<foldback-record");

  expect(provider.rejections).toEqual([]);
  expect(await (await fetch(first.url)).text()).toContain("Compact now");
  expect(first.output).toMatch(/'foldback\.prepare'.*'foldback\.scope': 'bob'/s);
  expect(second.output).toMatch(/'chat gpt-5'.*'foldback\.scope': 'ada'/s);
  expect(first.output + second.output).not.toMatch(/private-|beehives|Generated notes/);
});
