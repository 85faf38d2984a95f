import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { createCompactor } from "foldback";
import { sendWithRecovery } from "foldback/fetch";
import { runLoop, sendConverseRequest } from "./converse.mjs";
import { apiKey, options, READ, readFile, url } from "./task.mjs";

const client = new BedrockRuntimeClient({
  endpoint: url,
  region: "us-east-1",
  defaultsMode: "standard",
  maxAttempts: 1,
  credentials: { accessKeyId: "MADEUP", secretAccessKey: apiKey },
  requestHandler: new FetchHttpHandler(),
});
const compactor = createCompactor(options);
let latest;

async function send(input) {
  const { reply, result } = await sendWithRecovery({
    result: await compactor.prepare(input),
    send: ({ request }) => sendConverseRequest(client, request),
  });
  const { inputTokens, cacheReadInputTokens, cacheWriteInputTokens } = reply.usage;
  await result.recordUsage({ inputTokens: inputTokens + cacheReadInputTokens + cacheWriteInputTokens });
  latest = result;
  return reply.content;
}

await runLoop({ send, runTool: (name, input) => (name === READ.name ? readFile(input) : latest.recall(input)) });
