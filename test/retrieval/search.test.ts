import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { resolveRecallQuery } from "../../src/retrieval/resolve-recall-query.ts";
import { runRecall } from "../../src/retrieval/run-recall.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { buildContext, buildNumberedLines, buildToolResult, saveSegment } from "./fixtures.ts";

async function createContext(texts, pageTokens = 2000) {
  const store = createMemoryStore();
  return buildContext(store, [await saveSegment(store, texts.map(buildToolResult))], pageTokens);
}

const HISTORY = [
  "function parseConfig(path) reads the file",
  "wrote src/net/retry-policy.ts and C:\\Users\\app\\main.cs",
  "错误：无法连接到数据库服务器，请稍后重试",
  "設定ファイルの読み込みに失敗しました",
  "데이터베이스에 연결할 수 없습니다",
  "The migration failed because the orders table is locked.",
  "if (a !== b) return x?.y ?? [];",
  "Le cafe\u0301 est fermé. İstanbul ПРИВЕТ",
  "reparseConfigFile and parseconfig_old are other things; parse the config, the retry policy and the net",
  "the table of orders is fine, and it is the one that the migration made",
];

test.each([
  ["parseConfig", 1],
  ["`parseConfig()`", 1],
  ["src/net/retry-policy.ts", 2],
  ["/home/app/src/net/retry-policy.ts", 2],
  ["C:\\Users\\app\\main.cs", 2],
  ["数据库", 3],
  ["为什么连接数据库会出错", 3],
  ["库", 3],
  ["設定ファイル", 4],
  ["데이터베이스", 5],
  ["why are migrations failing?", 6],
  ['"the orders table"', 6],
  ["!==", 7],
  ["café", 8],
  ["привет", 8],
  ["reparseConf", 9],
])("%s finds m%i first", async (query, number) => {
  const context = await createContext(HISTORY);
  expect((await resolveRecallQuery(context, { query })).passages[0].id).toBe(`${context.segmentIds[0]}:m${number}`);
});

test("a name is found at any offset in a long line, on a page of any size", async () => {
  const name = "pkg/internal/very_specific_name.go";
  await fc.assert(
    fc.asyncProperty(fc.nat(5000), fc.integer({ min: 400, max: 3000 }), async (index, pageTokens) => {
      const filler = "漢 filler ".repeat(600);
      const context = await createContext([filler.slice(0, index) + name + filler.slice(index)], pageTokens);
      const answer = await runRecall(context, { query: name });
      expect(answer).toContain(name);
      expect(estimateTokens(answer)).toBeLessThanOrEqual(pageTokens);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a passage's id and line range return the same text", async () => {
  const context = await createContext(["other", buildNumberedLines(3000)]);
  const [{ id, firstLine, lastLine, text }] = (await resolveRecallQuery(context, { query: "line 2718 of" })).passages;
  expect(text).toContain("line 2718 of");
  expect((await resolveRecallQuery(context, { id, lines: `${firstLine}-${lastLine}` })).text).toBe(text);
});

test("equal matches are deduplicated and ordered newest first across pages", async () => {
  const context = await createContext([...Array.from({ length: 10 }, (_, n) => `timeout = ${n}`), "timeout = 9"]);
  const pages = await Promise.all([1, 2].map((page) => resolveRecallQuery(context, { query: "timeout", page })));
  expect(pages.flatMap(({ passages }) => passages.map(({ text }) => text.at(-1))).join("")).toBe("9876543210");
});

test("subwords are not searched if the whole word has a match", async () => {
  const context = await createContext(HISTORY);
  expect((await resolveRecallQuery(context, { query: "src/net/retry-policy.ts" })).passages).toHaveLength(1);
});

test("an id restricts a search to its message", async () => {
  const context = await createContext(["needle one", "needle two"]);
  expect((await resolveRecallQuery(context, { id: "m1", query: "needle" })).passages).toMatchObject([
    { text: "needle one" },
  ]);
});

test("a segment that is written again is indexed again", async () => {
  const store = createMemoryStore();
  for (const text of ["needle before", "needle after"]) {
    const segmentIds = [await saveSegment(store, [buildToolResult(text)], { id: "samesamesame00" })];
    expect(await runRecall(buildContext(store, segmentIds), { query: "needle" })).toContain(text);
  }
});

test("once indexed, a search of many folds reads the store once", async () => {
  const store = createMemoryStore();
  let parentId: string | undefined;
  for (let firstNumber = 1; firstNumber <= 50; firstNumber++)
    parentId = await saveSegment(store, [buildToolResult(`step_${firstNumber}_done`)], { firstNumber, parentId });
  const searchFirstStep = () => runRecall(buildContext(store, [parentId]), { query: "step_1_done" });
  await searchFirstStep();
  const get = vi.spyOn(store, "get");
  expect(await searchFirstStep()).toContain("step_1_done");
  expect(get).toHaveBeenCalledOnce();
});

test("a history larger than the index cache is indexed once", async () => {
  const store = createMemoryStore();
  const text = "a line of the log that says nothing\n".repeat(60_000);
  let parentId: string | undefined;
  for (let firstNumber = 1; firstNumber <= 22; firstNumber++)
    parentId = await saveSegment(store, [buildToolResult(`step_${firstNumber}_done\n${text}`)], {
      firstNumber,
      parentId,
    });
  const searchFirstStep = () => runRecall(buildContext(store, [parentId]), { query: "step_1_done" });
  await searchFirstStep();
  const get = vi.spyOn(store, "get");
  expect(await searchFirstStep()).toContain("step_1_done");
  expect(get).toHaveBeenCalledOnce();
});

test("among hundreds of passages with common words, the best match ranks first even if it is the oldest", async () => {
  const newer = Array.from(
    { length: 700 },
    (_, index) => `run ${index}: ${["reordering the queue", "retry budget"][index % 2]}`,
  );
  const context = await createContext(["the order of the queue sets the retry budget", ...newer]);
  for (const query of ["queue retry budget", "order"]) {
    expect((await resolveRecallQuery(context, { query })).passages[0].id).toBe(`${context.segmentIds[0]}:m1`);
  }
});

test("concurrent first searches load each chunk once, and yield to the event loop", async () => {
  const context = await createContext([`${buildNumberedLines(3000)}\nthe gasket is worn`]);
  const loadChunk = vi.spyOn(context.reader, "loadOriginalsChunk");
  let nowMs = 0;
  using _clock = vi.spyOn(performance, "now").mockImplementation(() => nowMs++);
  const onTimeout = vi.fn();
  setTimeout(onTimeout);
  const texts = await Promise.all(["gasket", "worn"].map((query) => runRecall(context, { query })));
  for (const text of texts) expect(text).toContain("the gasket is worn");
  expect([loadChunk.mock.calls.length, onTimeout.mock.calls.length]).toEqual([1, 1]);
});
