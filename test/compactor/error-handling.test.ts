import { describe, expect, test, vi } from "vitest";
import { createCompactor, createMemoryStore, OptionsError, StoreError } from "../../src/index.ts";
import { buildChatRequest, buildHistory } from "../support/chat.ts";

const messages = buildHistory(`su${"tr".repeat(40)}`, { r: 250 });

/** A store whose reads and writes fail while `isDown`. */
function createFailingStore() {
  const memoryStore = createMemoryStore();
  const store = { ...memoryStore, isDown: false };
  for (const name of ["get", "put", "note"])
    store[name] = (...args) => (store.isDown ? Promise.reject(new Error("down")) : memoryStore[name](...args));
  return store;
}

describe("store failures", () => {
  test("unsaved originals are saved when the store recovers", async () => {
    const store = createFailingStore();
    const compactor = createCompactor({ budget: 3000, store });
    store.isDown = true;
    const first = await compactor.prepare(buildChatRequest(messages.slice(0, 30)));
    store.isDown = false;
    const next = await compactor.prepare(buildChatRequest(messages.slice(0, 32)));
    expect(next.request.messages.slice(0, -2)).toEqual(first.request.messages);
    expect(await next.recall({ id: "m3" })).toContain(messages[3].content);
  });

  test("no single failed read makes originals unreachable", async () => {
    for (let failingReadIndex = 0; failingReadIndex < 12; failingReadIndex++) {
      const memoryStore = createMemoryStore();
      const first = await createCompactor({ budget: 3000, store: memoryStore }).prepare(
        buildChatRequest(messages.slice(0, 30)),
      );
      let readCount = 0;
      const store = {
        ...memoryStore,
        get: (keys) => (readCount++ === failingReadIndex ? Promise.reject(new Error("down")) : memoryStore.get(keys)),
      };
      const compactor = createCompactor({ budget: 3000, store });
      const replaced = buildChatRequest([...first.request.messages, ...messages.slice(30)]);
      const prepared = await compactor.prepare(replaced).catch((error) => {
        expect(error).toBeInstanceOf(StoreError);
        return compactor.prepare(replaced);
      });
      readCount = failingReadIndex + 1;
      expect(prepared.report.warnings.map(({ code }) => code)).not.toContain("originals-missing");
      expect(await prepared.recall({ id: "m3" })).toContain(messages[3].content);
    }
  });

  test("a deletion in the store takes precedence over the in-process cache", async () => {
    const store = createMemoryStore();
    const compactor = createCompactor({ budget: 3000, store });
    const first = await compactor.prepare(buildChatRequest(messages.slice(0, 30)));
    const second = await compactor.prepare(buildChatRequest([...first.request.messages, ...messages.slice(30, 56)]));
    await store.delete(second.report.conversation);
    const third = await compactor.prepare(buildChatRequest([...second.request.messages, ...messages.slice(56)]));
    expect(third.report.warnings.map(({ code }) => code)).toContain("originals-missing");
    expect(await third.recall({ id: "m57" })).toContain(messages[57].content);
  });
});

describe("caller input", () => {
  test.each([
    () => {
      throw new Error("oops");
    },
    () => Promise.reject(new Error("oops")),
  ])("a failing onEvent listener does not fail the request", async (onEvent) => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const { report } = await createCompactor({ budget: 3000, onEvent }).prepare(buildChatRequest(messages));
    expect(report.action).toBe("folded");
    await vi.waitFor(() => expect(warn).toHaveBeenCalledWith(expect.stringContaining("oops")));
    warn.mockRestore();
  });

  test("an unknown per-call option is rejected", async () => {
    await expect(createCompactor().prepare(buildChatRequest(messages), { budget: 3000 })).rejects.toThrow(
      "Pass it to createCompactor",
    );
    await expect(createCompactor().compact(buildChatRequest(messages), { maxx: true })).rejects.toThrow(OptionsError);
  });

  test("recall accepts a call's JSON arguments, an id or search terms", async () => {
    const prepared = await createCompactor({ budget: 3000 }).prepare(buildChatRequest(messages));
    expect(await prepared.recall('{"id":"m3"}')).toContain(messages[3].content);
    expect(await prepared.recall("m3")).toContain(messages[3].content);
    expect(await prepared.recall("c00000005")).toContain("c00000005");
  });

  test("the error's sizes sum to `needed` when the system prompt exceeds the budget", async () => {
    const request = buildChatRequest(buildHistory(`su${"tr".repeat(9)}`, { s: 1200, r: 250 }));
    const { sizes } = await createCompactor({ budget: 1000 })
      .prepare(request)
      .catch((error) => error);
    expect(sizes.needed).toBe(sizes.system + sizes.newestStep);
  });
});

test("a store that throws synchronously gives a folded request and a warning", async () => {
  const throwError = () => {
    throw new Error("The connection is closed.");
  };
  const store = { ...createMemoryStore(), get: throwError, put: throwError, note: throwError };
  const compactor = createCompactor({ budget: 3000, store, onEvent() {} });
  const { report } = await compactor.prepare(buildChatRequest(messages));
  expect(report.action).toBe("folded");
  expect(report.warnings).toContainEqual(expect.objectContaining({ code: "store-failed" }));
});
