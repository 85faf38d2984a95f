import Anthropic from "@anthropic-ai/sdk";
import { recallTool } from "foldback/fetch";
import { apiKey, fetch, model, READ, runTool, SYSTEM, stream, TASK, url } from "./task.mjs";

const client = new Anthropic({ apiKey, baseURL: url, fetch, maxRetries: 0 });
const { parameters: input_schema, ...read } = READ;
const tools = [{ ...read, input_schema }, recallTool("anthropic")];
const messages = [{ role: "user", content: [{ type: "text", text: TASK }] }];
const thinking = { type: "enabled", budget_tokens: 1024 };
const cache_control = { type: "ephemeral" };

function withMovingMarker() {
  const { role, content } = messages.at(-1);
  return messages.with(-1, { role, content: content.with(-1, { ...content.at(-1), cache_control }) });
}

for (;;) {
  const system = [{ type: "text", text: SYSTEM, cache_control }];
  const body = { model, max_tokens: 2048, thinking, system, tools, messages: withMovingMarker() };
  const { content } = await (stream ? client.messages.stream(body).finalMessage() : client.messages.create(body));
  messages.push({ role: "assistant", content });
  const results = [];
  for (const { id, name, input } of content.filter(({ type }) => type === "tool_use")) {
    results.push({ type: "tool_result", tool_use_id: id, content: await runTool(name, input, messages) });
  }
  if (results.length === 0) break;
  messages.push({ role: "user", content: results });
}
await fetch.idle();
