// A tool loop on the OpenAI SDK that never exceeds its window. Set OPENAI_API_KEY, and OPENAI_BASE_URL for another
// server.
import { createFetch, recallTool } from "foldback/fetch";
import OpenAI from "openai";

const fetch = createFetch({ budget: 16_000 });
const client = new OpenAI({ fetch });

const nextPage: OpenAI.ChatCompletionTool = {
  type: "function",
  function: { name: "next_page", description: "Returns the next page of the server's log." },
};
let page = 0;
function readNextPage(): string {
  if (++page > 60) return "The log ends here.";
  return Array.from({ length: 40 }, (_, line) => `GET /orders/${page * 40 + line} took ${(page * line) % 97} ms`).join(
    "\n",
  );
}

const tools = [nextPage, recallTool("openai-chat")];
const messages: OpenAI.ChatCompletionMessageParam[] = [
  { role: "user", content: "Read the whole log, then name the slowest request." },
];
for (;;) {
  const { choices } = await client.chat.completions.create({ model: "gpt-5-mini", tools, messages });
  const message = choices[0]?.message;
  if (!message?.tool_calls?.length) {
    console.log(message?.content);
    break;
  }
  messages.push(message);
  for (const call of message.tool_calls.filter((call) => call.type === "function")) {
    const { name, arguments: query } = call.function;
    const content = name === "next_page" ? readNextPage() : await fetch.recall(messages, query);
    messages.push({ role: "tool", tool_call_id: call.id, content });
  }
}
