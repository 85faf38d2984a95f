import { expect, onTestFinished, test, vi } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { buildChatBody } from "../proxy/support.ts";
import { startLlama } from "../support/start-llama.ts";

const WINDOW = 4096;

// The tiny model never stops by itself, so a response that ends at the cap shows that the round trip worked.
test.each(["openai", "anthropic"])(
  "summaryUrl alone reaches llama-server with the %s API, within its window",
  async (summaryApi) => {
    const { url } = await startLlama(WINDOW);
    const fetchSpy = vi.spyOn(globalThis, "fetch");
    onTestFinished(() => fetchSpy.mockRestore());
    const compactor = createCompactor({ budget: 16_000, model: "tiny", summaryUrl: url, summaryApi, maxTokens: 16 });
    const { report } = await compactor.compact(buildChatBody(40), { max: true });

    const statuses = fetchSpy.mock.settledResults.map(({ value }) => value.status);
    expect([statuses[0], statuses.at(-1)]).toEqual([400, 200]);
    expect(report).toMatchObject({
      action: "folded",
      summary: { status: "failed", error: "The summarizer's response was truncated." },
    });
    expect(report.summary.usage.outputTokens).toBe(16);
    expect(report.summary.usage.inputTokens).toBeGreaterThan(WINDOW / 4);
  },
);
