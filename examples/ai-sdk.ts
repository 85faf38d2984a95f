import { readFile } from "node:fs/promises";
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, tool, wrapLanguageModel } from "ai";
import { foldbackMiddleware, recallTools } from "foldback/ai-sdk";
import { z } from "zod";

const read = tool({
  description: "Reads a file.",
  inputSchema: z.object({ path: z.string() }),
  execute: ({ path }) => readFile(path, "utf8"),
});

const { text } = await generateText({
  model: wrapLanguageModel({ model: openai.chat("gpt-5"), middleware: foldbackMiddleware({ budget: 32_000 }) }),
  tools: { read, ...recallTools },
  stopWhen: isStepCount(100),
  prompt: "Start at README.md and explain this project.",
});
console.log(text);
