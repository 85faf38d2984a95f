import { onTestFinished } from "vitest";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { startProvider } from "../support/provider/index.ts";

export const RULE = "Never touch the billing_ledger table.";
export const PATHS = {
  "openai-chat": "/v1/chat/completions",
  "openai-responses": "/v1/responses",
  anthropic: "/v1/messages",
  gemini: "/v1beta/models/gemini-2.5-pro:generateContent",
  bedrock: "/model/amazon.nova-pro-v1%3A0/converse",
};

export const buildToolOutput = (step, lines = 30) =>
  Array.from(
    { length: lines },
    (_, line) => `entry ${step}-${line} of the inventory holds ${step * 31 + line} items`,
  ).join("\n");

/** About 400 tokens a step. */
export function buildChatBody(steps, { tag = "", ...fields } = {}) {
  const buildStep = (_, index) => [
    {
      role: "assistant",
      content: null,
      tool_calls: [
        { id: `call_${index}`, type: "function", function: { name: "read", arguments: `{"path":"f${index}"}` } },
      ],
    },
    { role: "tool", tool_call_id: `call_${index}`, content: buildToolOutput(index) + tag },
  ];
  return {
    model: "some-model",
    tools: [{ type: "function", function: { name: "read", description: "Reads.", parameters: { type: "object" } } }],
    messages: [{ role: "user", content: RULE }, ...Array.from({ length: steps }, buildStep).flat()],
    ...fields,
  };
}

/** Starts a mock provider and a fetch wrapper. Summaries are disabled by default. */
export async function startFetchFixture(providerOptions = {}, fetchOptions = {}) {
  const provider = await startProvider(providerOptions);
  onTestFinished(provider.close);
  const reports = [];
  const errors = [];
  const fetch = createFetch({
    summarize: false,
    onReport: (report) => reports.push(report),
    onError: (error) => errors.push(error),
    ...fetchOptions,
  });
  const postRequest = (body, { format = "openai-chat", path = PATHS[format], ...init } = {}) =>
    fetch(provider.url + path, {
      method: "POST",
      headers: { authorization: "Bearer made-up", "content-type": "application/json" },
      body: typeof body === "string" ? body : JSON.stringify(body),
      ...init,
    });
  const postForJson = async (...call) => (await postRequest(...call)).json();
  return { provider, fetch, postRequest, postForJson, reports, errors };
}

export const buildEventStream = (chunks) => ({ headers: { "content-type": "text/event-stream" }, chunks });
