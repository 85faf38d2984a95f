import { describe, expect, test } from "vitest";
import { drivers } from "./drivers.ts";
import { BUDGET, createReplyScript, SUMMARY_TEXT, startDriver } from "./harness.ts";

describe.each(Object.entries(drivers))("%s", (name, driver) => {
  const receivesResponses = !name.includes("filter");

  describe.each([{ stream: false }, { stream: true }])("%o", (mode) => {
    test("recalls from the correct conversation when two make the same call concurrently", async () => {
      const recall = { id: "call_same", name: "foldback_recall", input: { query: "module2.ts" } };
      const scripted = createReplyScript(30, [recall]);
      const waiting = [];
      const reply = async (request) => {
        const response = scripted(request);
        if (response.calls?.[0] === recall)
          await new Promise((resolve) => waiting.push(resolve) === 2 && waiting.map((resolve) => resolve()));
        return response;
      };
      const { run } = await startDriver(driver, { reply, options: { budget: 4000 } });
      const responses = await Promise.all(["a", "b"].map((project) => run(`Read project-${project}.`, mode)));
      expect(responses.map(({ text }) => [...new Set(text.match(/project-\w(?=\/)/g))])).toEqual([
        ["project-a"],
        ["project-b"],
      ]);
      expect(responses[0].text).toContain("project-a/module2.ts line 0");
    });

    if (!receivesResponses) return;

    test("learns a smaller window from one overflow error", async () => {
      const { provider, run } = await startDriver(driver, {
        reply: createReplyScript(60),
        window: 5000,
        options: { summarize: false },
      });
      expect((await run("Read project-a.", mode)).text).toContain("module59.ts");
      expect(provider.rejections.map(({ kind }) => kind)).toEqual(["tokens"]);
    });

    test("follows the provider's count where the estimate is far too low", async () => {
      const { getRequests, run } = await startDriver(driver, {
        reply: createReplyScript(60),
        countTokens: (text) => Math.ceil(text.length / 2),
      });
      await run("Read project-a.", mode);
      expect(Math.max(...getRequests(false).map(({ tokens }) => tokens))).toBeLessThanOrEqual(BUDGET);
    });

    test("rethrows any other error without a retry", async () => {
      const chunks = [JSON.stringify({ type: "error", error: { type: "permission_error", message: "Not for you." } })];
      const { provider, run } = await startDriver(driver, { reply: () => ({ status: 403, chunks }) });
      await expect(run("Read project-a.", mode)).rejects.toThrow("Not for you.");
      expect(provider.requests).toHaveLength(1);
    });

    test("drops the provider's connection when the caller aborts", async () => {
      const caller = new AbortController();
      const { provider, run } = await startDriver(driver, { reply: () => new Promise(() => caller.abort()) });
      await Promise.allSettled([run("Read project-a.", { ...mode, signal: caller.signal })]);
      expect(await provider.requests[0].closed).toBe(false);
    });
  });

  test("writes the summary with a cheaper model of the same provider", async () => {
    const model = name.includes("Anthropic") ? "claude-haiku-4-5" : "gpt-5-mini";
    const { provider, getRequests, run } = await startDriver(driver, {
      reply: createReplyScript(40),
      options: { budget: 4000, model },
    });
    await run("Read project-a.", {});
    expect(new Set(getRequests(true).map((request) => request.model))).toEqual(new Set([model]));
    expect(getRequests(false).at(-1).raw).toContain(SUMMARY_TEXT);
    expect(provider.rejections).toEqual([]);
  });
});
