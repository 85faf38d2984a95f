import { readFile } from "node:fs/promises";
import { Agent, Runner, tool } from "@openai/agents";
import { foldbackModelProvider, recallTool } from "foldback/openai-agents";
import { z } from "zod";

const read = tool({
  name: "read",
  description: "Reads a file.",
  parameters: z.object({ path: z.string() }),
  execute: ({ path }) => readFile(path, "utf8"),
});

const agent = new Agent({ name: "Guide", model: "gpt-5", tools: [read, recallTool] });
const runner = new Runner({ modelProvider: foldbackModelProvider({ budget: 32_000 }) });

const { finalOutput } = await runner.run(agent, "Start at README.md and explain this project.", { maxTurns: 100 });
console.log(finalOutput);
