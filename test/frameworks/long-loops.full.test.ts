import { describe, expect, test } from "vitest";
import { drivers } from "./drivers.ts";
import { BUDGET, createReplyScript, RULE, SUMMARY_TEXT, startDriver } from "./harness.ts";

describe.each(Object.entries(drivers))("%s", (name, driver) => {
  test.each([{ stream: false }, { stream: true }])("runs 300 steps within the budget (%o)", async (mode) => {
    const { provider, events, getRequests, run } = await startDriver(driver, { reply: createReplyScript(300) });
    const { text, visibleTexts } = await run(`Read project-a. ${RULE}`, mode);

    expect(text).toContain("module299.ts");
    expect(provider.rejections).toEqual([]);
    expect(getRequests(false)).toHaveLength(301);
    expect(getRequests(false).at(-1).raw).toContain(RULE);
    expect(getRequests(false).at(-1).raw).toContain(SUMMARY_TEXT);
    expect(visibleTexts.join("")).not.toContain(SUMMARY_TEXT);
    expect(getRequests(true).length).toBeLessThanOrEqual(
      events.filter(({ type }) => type === "after-compaction").length + 1,
    );
    if (name.includes("filter")) return;
    expect(Math.max(...getRequests(false).map(({ tokens }) => tokens))).toBeLessThanOrEqual(BUDGET);
    expect(Math.min(...getRequests(true).map(({ cachedTokens, tokens }) => cachedTokens / tokens))).toBeGreaterThan(
      0.9,
    );
  });
});
