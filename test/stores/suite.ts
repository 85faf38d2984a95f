import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { OptionsError, StoreError } from "../../src/util/errors.ts";
import { buildRecord, closeAfterTest } from "./fixtures.ts";
import { registerOutageTests } from "./outage-suite.ts";

/**
 * Registers the tests of the `Store` contract. `createStore(limits)` returns an empty store; a driver needs only
 * `registerStoreTests((limits) => createMyStore({ ...limits }))`. For a driver that is shared between processes or uses
 * a server, see also process-suite.ts and outage-suite.ts.
 */
export function registerStoreTests(createStore) {
  const openTestStore = (limits = {}) => closeAfterTest(createStore(limits));
  const listIds = async (store) => (await store.list()).map(({ id }) => id);
  function mockClock() {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    return (ms = 1) => vi.setSystemTime(Date.now() + ms);
  }

  registerOutageTests("maxBytes exceeded", () => ({ store: openTestStore({ maxBytes: 100_000 }), startOutage() {} }));

  test("returns records and notes in order, and undefined for missing keys", async () => {
    const store = openTestStore();
    await store.put("a", [{ key: "one", value: { n: 1 }, bytes: 7 }]);
    await store.note("two", [2], { ttlMs: 60_000 });
    expect(await store.get(["two", "none", "one"])).toEqual([[2], undefined, { n: 1 }]);
    expect(await store.get([])).toEqual([]);
  });

  test("keeps bytes, URLs, lone surrogates and special property names", async () => {
    const store = openTestStore();
    const value = {
      bytes: new Uint8Array([9, 0, 255, 128, 9]).subarray(1, 4),
      whole: new Uint8Array([1, 2]).buffer,
      url: new URL("https://example.com/a?b=%20"),
      texts: ["\ud83d", "a\udc00b", "\0", "\0bAAAA", "\0uhttps://example.com", '"\\u0000', "漢😀\r\n"],
      own: JSON.parse('{"__proto__":{"x":1},"\\u0000b":"","toJSON":1}'),
    };
    await store.put("a", [{ key: "k", value, bytes: 100 }]);
    await store.put("a", [{ key: "buffer", value: [Buffer.from("hi")], bytes: 2 }]);
    const [loaded, [buffer]] = await store.get(["k", "buffer"]);
    expect(loaded).toStrictEqual(value);
    expect(Object.keys(loaded.own)).toEqual(["__proto__", "\0b", "toJSON"]);
    expect([...buffer]).toEqual([104, 105]);
  });

  test("lists the newest first, with sizes, and keeps the onlyCopy flag", async () => {
    const [store, advanceClock] = [openTestStore(), mockClock()];
    await store.put("a", [buildRecord("a1")], { onlyCopy: true });
    advanceClock();
    await store.put("b", [buildRecord("b1", 300)]);
    advanceClock();
    await store.put("a", [buildRecord("a2"), buildRecord("a1", 50)]);
    expect(await store.list()).toEqual([
      { id: "a", bytes: 150, updatedAt: Date.now(), onlyCopy: true },
      { id: "b", bytes: 300, updatedAt: Date.now() - 1, onlyCopy: false },
    ]);
  });

  test("an empty write updates an existing conversation, and creates none", async () => {
    const store = openTestStore();
    await store.put("a", [buildRecord("a1")]);
    await store.put("a", [], { onlyCopy: true });
    await store.put("unknown", [], { onlyCopy: true });
    expect(await store.list()).toMatchObject([{ id: "a", bytes: 100, onlyCopy: true }]);
  });

  test("ifExists writes only to a conversation that exists", async () => {
    const store = openTestStore();
    expect(await store.put("a", [buildRecord("early")], { ifExists: true })).toBe(false);
    await store.put("a", [buildRecord("a1")]);
    expect(await store.put("a", [buildRecord("a2")], { ifExists: true })).toBe(true);
    expect((await store.get(["early", "a2"])).map(Boolean)).toEqual([false, true]);
    await Promise.all([store.put("a", [buildRecord("late")], { ifExists: true }), store.delete("a")]);
    expect([await store.get(["late"]), await store.list()]).toEqual([[undefined], []]);
  });

  test("lists a scope's conversations, and those with no scope, over several pages", async () => {
    const store = openTestStore();
    const scopes = ["left", "right", undefined];
    for (let start = 0; start < 2100; start += 100) {
      const numbers = Array.from({ length: 100 }, (_, offset) => start + offset);
      await Promise.all(numbers.map((n) => store.put(`${n}`, [buildRecord(`k${n}`)], { scope: scopes[n % 3] })));
    }
    await store.put("1", [buildRecord("later")]);
    const listed = await store.list({ scope: "left" });
    expect(listed).toHaveLength(1400);
    expect(listed.filter(({ id, scope }) => scope !== scopes[id % 3] || scope === "right")).toEqual([]);
    expect(new Set(await listIds(store)).size).toBe(2100);
  });

  test("a key belongs to its last writer, through any writes and deletes", async () => {
    const store = openTestStore();
    const [conversationIds, keys] = [
      ["a", "ab", "b"],
      ["k1", "k2", "k3", "k4"],
    ];
    const step = fc.record({
      id: fc.constantFrom(...conversationIds),
      written: fc.option(
        fc.array(fc.tuple(fc.constantFrom(...keys), fc.integer({ min: 2, max: 50 })), { minLength: 1 }),
      ),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step), async (steps) => {
        for (const id of conversationIds) await store.delete(id);
        const [model, existingIds] = [new Map(), new Set()];
        const getOwnedRecords = (id) => [...model.values()].filter((record) => record.id === id);
        for (const { id, written } of steps) {
          if (written) {
            const records = written.map(([key, bytes]) => buildRecord(key, bytes));
            await store.put(id, records);
            for (const record of records) model.set(record.key, { id, ...record });
            existingIds.add(id);
          } else {
            expect(await store.delete(id)).toBe(existingIds.delete(id));
            for (const { key } of getOwnedRecords(id)) model.delete(key);
          }
        }
        expect(await store.get(keys)).toEqual(keys.map((key) => model.get(key)?.value));
        expect(new Set(await listIds(store))).toEqual(existingIds);
        for (const { id, bytes } of await store.list()) {
          expect(bytes).toBe(getOwnedRecords(id).reduce((sum, record) => sum + record.bytes, 0));
          expect(new Set(await store.keys(id))).toEqual(new Set(getOwnedRecords(id).map(({ key }) => key)));
        }
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  test("a note expires, and is not listed as a conversation", async () => {
    const store = openTestStore();
    await store.note("short", 1, { ttlMs: 20 });
    await store.note("renewed", 1, { ttlMs: 20 });
    await store.note("renewed", 2, { ttlMs: 60_000 });
    await sleep(50);
    expect(await store.get(["short"])).toEqual([undefined]);
    expect(await store.note("short", 3, { ttlMs: 60_000, ifAbsent: true })).toBe(true);
    expect(await store.get(["short", "renewed"])).toEqual([3, 2]);
    expect(await store.list()).toEqual([]);
  });

  test("a note is readable before its write settles", async () => {
    const store = openTestStore();
    const written = store.note("usage", 1, { ttlMs: 60_000 });
    expect(await store.get(["usage"])).toEqual([1]);
    await written;
  });

  test("exactly one of several concurrent ifAbsent writes succeeds", async () => {
    const store = openTestStore();
    const results = await Promise.all(
      [0, 1, 2, 3].map((n) => store.note("lease", n, { ttlMs: 60_000, ifAbsent: true })),
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    expect(await store.get(["lease"])).toEqual([results.indexOf(true)]);
  });

  test("maxBytes evicts whole conversations, oldest first and only copies last, and calls onEvict", async () => {
    const evicted = [];
    const [store, advanceClock] = [
      openTestStore({ maxBytes: 1000, onEvict: ({ id }) => evicted.push(id) }),
      mockClock(),
    ];
    for (const id of ["only-copy", "old", "recent", "new"]) {
      await store.put(id, [buildRecord(`${id}1`, 150), buildRecord(`${id}2`, 150)], { onlyCopy: id === "only-copy" });
      advanceClock();
    }
    expect(evicted).toEqual(["old"]);
    expect(await store.get(["old1", "old2"])).toEqual([undefined, undefined]);
    await store.put("new", [buildRecord("new3", 600)]);
    expect(evicted).toEqual(["old", "recent", "only-copy"]);
    expect(await listIds(store)).toEqual(["new"]);
  });

  test("maxBytes evicts a possible only copy after the others, and before an only copy", async () => {
    const evicted = [];
    const [store, advanceClock] = [
      openTestStore({ maxBytes: 1000, onEvict: ({ id }) => evicted.push(id) }),
      mockClock(),
    ];
    const writes = [
      ["only-copy", { onlyCopy: true }],
      ["possible", { mayBeOnlyCopy: true }],
      ["possible", {}],
      ["confirmed", { mayBeOnlyCopy: true }],
      ["confirmed", { mayBeOnlyCopy: false, ifExists: true }],
      ["deleted", { mayBeOnlyCopy: true }],
    ];
    for (const [index, [id, options]] of writes.entries()) {
      await store.put(id, [buildRecord(`key${index}`)], options);
      advanceClock();
    }
    await store.delete("deleted");
    await store.put("deleted", [buildRecord("again")]);
    await store.put("large", [buildRecord("large", 990)]);
    expect(evicted).toEqual(["confirmed", "deleted", "possible", "only-copy"]);
  });

  test("an only copy that fits is never evicted", async () => {
    const store = openTestStore({ maxBytes: 1000 });
    await store.put("only-copy", [buildRecord("p")], { onlyCopy: true });
    await store.put("recoverable", [buildRecord("q")]);
    await store.put("large", [buildRecord("l", 890)]);
    expect((await store.get(["p", "q", "l"])).map(Boolean)).toEqual([true, false, true]);
  });

  test("a conversation that alone exceeds maxBytes is rejected, and nothing is lost", async () => {
    const store = openTestStore({ maxBytes: 1000 });
    await store.put("a", [buildRecord("a1", 400)]);
    await store.put("b", [buildRecord("b1", 400)]);
    await expect(store.put("a", [buildRecord("a2", 100), buildRecord("a3", 600)])).rejects.toThrow(StoreError);
    expect((await store.get(["a1", "b1", "a2"])).map(Boolean)).toEqual([true, true, false]);
  });

  test("maxAgeMs deletes idle conversations, and warns of an only copy", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const [store, advanceClock] = [openTestStore({ maxAgeMs: 1000 }), mockClock()];
    await store.put("idle", [buildRecord("i")], { onlyCopy: true });
    advanceClock(600);
    await store.put("active", [buildRecord("b")]);
    advanceClock(600);
    expect((await store.get(["i", "b"])).map(Boolean)).toEqual([false, true]);
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("idle"));
  });

  test("an expired conversation is not listed", async () => {
    const [store, advanceClock] = [openTestStore({ maxAgeMs: 1000 }), mockClock()];
    await store.put("idle", [buildRecord("i")]);
    advanceClock(1200);
    expect(await listIds(store)).toEqual([]);
  });

  test("by default no conversation expires", async () => {
    const [store, advanceClock] = [openTestStore(), mockClock()];
    await store.put("a", [buildRecord("a1")]);
    advanceClock(10 * 365 * 86_400_000);
    await store.put("b", [buildRecord("b1")]);
    expect(await listIds(store)).toEqual(["b", "a"]);
  });

  test("rejects a limit that would delete everything", () => {
    for (const limits of [{ maxBytes: 0 }, { maxAgeMs: -1 }, { maxBytes: Number.NaN }]) {
      expect(() => createStore(limits)).toThrow(OptionsError);
    }
  });
}
