import { GoogleGenAI } from "@google/genai";
import { recallTool } from "foldback/fetch";
import { apiKey, fetch, model, READ, runTool, SYSTEM, stream, TASK, url } from "./task.mjs";

const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url, fetch } });
const { parameters: parametersJsonSchema, ...read } = READ;
const tools = [{ functionDeclarations: [{ ...read, parametersJsonSchema }] }, recallTool("gemini")];
const contents = [{ role: "user", parts: [{ text: TASK }] }];
for (;;) {
  const body = { model, contents, config: { systemInstruction: SYSTEM, tools } };
  const chunks = stream ? await models.generateContentStream(body) : [await models.generateContent(body)];
  const parts = [];
  for await (const { candidates } of chunks) parts.push(...candidates[0].content.parts);
  contents.push({ role: "model", parts });
  const results = [];
  for (const { name, args } of parts.flatMap(({ functionCall }) => functionCall ?? [])) {
    results.push({ functionResponse: { name, response: { output: await runTool(name, args, contents) } } });
  }
  if (results.length === 0) break;
  contents.push({ role: "user", parts: results });
}
await fetch.idle();
