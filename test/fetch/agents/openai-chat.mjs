import { recallTool } from "foldback/fetch";
import OpenAI from "openai";
import { apiKey, fetch, model, READ, runTool, SYSTEM, stream, TASK, url } from "./task.mjs";

const client = new OpenAI({ apiKey, baseURL: `${url}/v1`, fetch, maxRetries: 0 });
const tools = [{ type: "function", function: READ }, recallTool("openai-chat")];
const messages = [
  { role: "system", content: SYSTEM },
  { role: "user", content: TASK },
];
for (;;) {
  const body = { model, tools, messages };
  const completion = await (stream
    ? client.chat.completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
    : client.chat.completions.create(body));
  const { message } = completion.choices[0];
  messages.push(message);
  if (!message.tool_calls?.length) break;
  for (const { id, function: call } of message.tool_calls) {
    const content = await runTool(call.name, JSON.parse(call.arguments), messages);
    messages.push({ role: "tool", tool_call_id: id, content });
  }
}
await fetch.idle();
