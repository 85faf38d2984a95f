import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { createMcpServer } from "../../src/integrations/mcp/index.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";

test("rejects calls beyond a burst of 1,000, until time passes", async () => {
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const [clientTransport, serverTransport] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "test", version: "1.0.0" });
  await createMcpServer({ store: createMemoryStore(), findAnswer: async () => "found" }).connect(serverTransport);
  await client.connect(clientTransport);
  const callTool = () => client.callTool({ name: "foldback_recall", arguments: { query: "port" } });

  const results = await Promise.all(Array.from({ length: 1_001 }, callTool));
  expect(results.filter(({ isError }) => isError)).toMatchObject([
    { content: [{ text: expect.stringMatching(/^Too many/) }] },
  ]);
  clock.mockReturnValue(1_000);
  expect(await callTool()).toMatchObject({ isError: false, content: [{ text: "found" }] });
});
