import { recallTool } from "foldback/fetch";
import OpenAI from "openai";
import { apiKey, fetch, model, READ, runTool, SYSTEM, stream, TASK, url } from "./task.mjs";

const client = new OpenAI({ apiKey, baseURL: `${url}/v1`, fetch, maxRetries: 0 });
const tools = [{ type: "function", ...READ }, recallTool("openai-responses")];
const input = [{ role: "user", content: TASK }];
for (;;) {
  const body = { model, instructions: SYSTEM, tools, input, store: false };
  const { output } = await (stream ? client.responses.stream(body).finalResponse() : client.responses.create(body));
  input.push(...output);
  const calls = output.filter(({ type }) => type === "function_call");
  if (calls.length === 0) break;
  for (const { call_id, name, arguments: text } of calls) {
    input.push({ type: "function_call_output", call_id, output: await runTool(name, JSON.parse(text), input) });
  }
}
await fetch.idle();
