import { readFile } from "node:fs/promises";
import { foldbackMiddleware } from "foldback/langchain";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const read = tool(({ path }) => readFile(path, "utf8"), {
  name: "read",
  description: "Reads a file.",
  schema: z.object({ path: z.string() }),
});

const agent = createAgent({
  model: "openai:gpt-5",
  tools: [read],
  middleware: [foldbackMiddleware({ budget: 32_000 })],
});

const { messages } = await agent.invoke(
  { messages: [{ role: "user", content: "Start at README.md and explain this project." }] },
  { recursionLimit: 200 },
);
console.log(messages.at(-1)?.text);
