import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { encodeConversationRecord } from "../../src/repository/conversation-record.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "../stores/fixtures.ts";
import { buildNumberedLines, buildToolResult, saveSegment } from "./fixtures.ts";

const LOG = `\x1b[31mauthentication failed with 404\x1b[0m\r\n${buildNumberedLines(5000)}no line break at the end`;

function createCliRunner(home) {
  return (...args) =>
    spawnSync(process.execPath, ["dist/cli/main.js", ...args], { env: { FOLDBACK_HOME: home }, encoding: "utf8" });
}

async function createFixture() {
  const home = createTempDirectory();
  const path = join(home, "store");
  const store = closeAfterTest(createDiskStore({ path }));
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() - 40 * 86_400_000);
  await saveSegment(store, [buildToolResult("precious words")], { conversationId: "older-precious" });
  await store.put("older-precious", [], { onlyCopy: true });
  const older = await saveSegment(store, [buildToolResult("older words")], { conversationId: "older-plain" });
  now.mockRestore();
  const fold = await saveSegment(store, [buildToolResult("newer words"), buildToolResult("more")], {
    conversationId: "newer",
  });
  const clip = await saveSegment(store, [buildToolResult(LOG)], { firstNumber: 7, conversationId: "newer" });
  const listIds = async () => (await store.list()).map(({ id }) => id).sort();
  return { runCli: createCliRunner(home), path, store, older, fold, clip, listIds };
}

describe("foldback recall", () => {
  test("prints a message byte for byte, whole or in part", async () => {
    const { runCli, clip, older } = await createFixture();
    expect(runCli("recall", clip)).toMatchObject({ status: 0, stdout: LOG });
    expect(runCli("recall", clip, "--lines", "2-3").stdout).toBe(buildNumberedLines(2));
    const second = runCli("recall", clip, "--page", "2");
    expect(second.stderr).toContain("page 2 of");
    expect(LOG.indexOf(second.stdout)).toBeGreaterThan(0);
    expect(JSON.parse(runCli("recall", `${older}:m1`, "--json").stdout).native).toEqual(buildToolResult("older words"));
  });

  test("uses the newest conversation for a bare message number or a search, and prints its id", async () => {
    const { runCli, path } = await createFixture();
    const newest = runCli("recall", "m1");
    expect(newest.stdout).toBe("newer words");
    expect(newest.stderr).toContain("newest conversation, newer");
    expect(runCli("recall", "m1", "--conversation", "older-pl").stdout).toBe("older words");
    const { passages } = JSON.parse(
      createCliRunner(createTempDirectory())("recall", "some", "words", "--json", "--store", path).stdout,
    );
    expect(passages).toMatchObject([{ text: "newer words" }]);
  });

  test("searches older conversations when the newest has no match", async () => {
    const { stdout, stderr } = (await createFixture()).runCli("recall", "precious");
    expect(stdout).toContain("precious words");
    expect(stderr).toContain("with a match, older-precious");
  });

  test("searches for words that match the id syntax, and escapes control characters", async () => {
    const { runCli, clip } = await createFixture();
    for (const args of [["authentication"], ["404"], [clip, "failed"]]) {
      expect(runCli("recall", ...args).stdout).toContain("\\u001b[31mauthentication failed");
    }
  });

  test("fails when nothing is found", async () => {
    const { runCli } = await createFixture();
    for (const query of ["m99", "zebra", "0123456789abcd"]) {
      expect(runCli("recall", query)).toMatchObject({ status: 1, stdout: "" });
    }
    expect(runCli("recall", "m1", "--conversation", "older").stderr).toContain("2 conversations");
    expect(createCliRunner(createTempDirectory())("recall", "m1")).toMatchObject({ status: 3, stdout: "" });
  });
});

describe("foldback conversations", () => {
  test("lists, newest first", async () => {
    const { runCli, path } = await createFixture();
    expect(runCli("conversations").stdout).toMatch(/^ID .*\nnewer .* KB .*older-precious [^\n]* only copy\n/s);
    const listed = createCliRunner(createTempDirectory())("conversations", "list", "--json", "--store", path);
    expect(JSON.parse(listed.stdout)).toHaveLength(3);
  });

  test("deletes nothing unless every id prefix is valid", async () => {
    const { runCli, listIds, clip } = await createFixture();
    for (const name of ["older", "unknown", ""])
      expect(runCli("conversations", "delete", "newer", name).status).toBe(3);
    expect(await listIds()).toHaveLength(3);
    expect(runCli("conversations", "delete", "new").status).toBe(0);
    expect(await listIds()).toEqual(["older-plain", "older-precious"]);
    expect(runCli("recall", `${clip}:m7`).status).toBe(1);
  });

  test("prunes by age or size, and deletes an only copy only with --force", async () => {
    const { runCli, listIds, store } = await createFixture();
    const runPrune = (...args) => runCli("conversations", "prune", ...args);
    // Until a record shows that its client has the full history, a conversation may be an only copy.
    expect(runPrune("--max-size", "0b", "--dry-run").stdout).toBe("");
    await store.put("newer", [encodeConversationRecord("newer", { removals: [] })]);
    expect([runPrune().status, runPrune("--older-than", "30").status]).toEqual([2, 2]);
    expect(runPrune("--max-size", "0b", "--dry-run").stdout).toContain("newer");
    expect(runPrune("--older-than", "30d").stderr).toContain("--force");
    expect(await listIds()).toEqual(["newer", "older-plain", "older-precious"]);
    runPrune("--max-size", "10kb", "--force");
    expect(await listIds()).toEqual(["older-plain", "older-precious"]);
    runPrune("--older-than", "4w", "--force");
    expect(await listIds()).toEqual([]);
  });
});
