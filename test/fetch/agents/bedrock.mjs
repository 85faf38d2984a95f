import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { runLoop, sendConverseRequest } from "./converse.mjs";
import { apiKey, fetch, runTool, url } from "./task.mjs";

const client = new BedrockRuntimeClient({
  endpoint: url,
  region: "us-east-1",
  defaultsMode: "standard",
  maxAttempts: 1,
  token: { token: apiKey },
  authSchemePreference: ["httpBearerAuth"],
  requestHandler: new FetchHttpHandler({ customFetch: fetch }),
});
await runLoop({ send: async (input) => (await sendConverseRequest(client, input)).content, runTool });
await fetch.idle();
