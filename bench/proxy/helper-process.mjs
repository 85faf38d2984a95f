// The other processes of the proxy benchmark. Arguments: `upstream`, `pass-through URL` or `client URL BYTES`.
import { createServer, request } from "node:http";
import { setTimeout } from "node:timers/promises";
import { postCompletion } from "./client.mjs";
import { createGrowingHistory } from "./growing-history.mjs";
import { CHUNK_INTERVAL_MS } from "./servers.mjs";

const [role, url, bodyBytes] = process.argv.slice(2);

const TOKEN_LOGPROB = { token: "word", logprob: -0.25, bytes: [119, 111, 114, 100] };

/** Responds immediately, padded to `x-response-bytes`, or streams the number of chunks in `x-chunk-count`. */
async function sendCompletion(incoming, response) {
  let receivedBytes = 0;
  for await (const chunk of incoming) receivedBytes += chunk.length;
  if (!incoming.url.endsWith("/chat/completions")) return response.writeHead(404).end();
  const usage = { prompt_tokens: Math.ceil(receivedBytes / 3.5), completion_tokens: 2 };
  const chunkCount = Number(incoming.headers["x-chunk-count"] ?? 0);
  if (chunkCount === 0) {
    const choices = [{ index: 0, message: { role: "assistant", content: "Goal: go on." }, finish_reason: "stop" }];
    const tokenCount = Number(incoming.headers["x-response-bytes"] ?? 0) / JSON.stringify(TOKEN_LOGPROB).length;
    if (tokenCount > 0) choices[0].logprobs = { content: Array(Math.round(tokenCount)).fill(TOKEN_LOGPROB) };
    return response.setHeader("content-type", "application/json").end(JSON.stringify({ choices, usage }));
  }
  response.setHeader("content-type", "text/event-stream");
  for (let index = 0; index < chunkCount && !response.destroyed; index++) {
    response.write('data: {"choices":[{"index":0,"delta":{"content":"word "}}]}\n\n');
    await setTimeout(CHUNK_INTERVAL_MS);
  }
  response.end(`data: ${JSON.stringify({ choices: [], usage })}\n\ndata: [DONE]\n\n`);
}

function forwardRequest(incoming, response) {
  const { method, headers } = incoming;
  const upstreamRequest = request(url + incoming.url, { method, headers }, (upstreamResponse) =>
    upstreamResponse.pipe(response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers)),
  );
  incoming.pipe(upstreamRequest);
}

if (role === "client") {
  const body = createGrowingHistory(Number(bodyBytes)).buildNextBody();
  console.log("sending");
  console.log((await postCompletion(url, body)).headers["x-foldback-action"]);
} else {
  const handleRequest =
    role === "pass-through"
      ? forwardRequest
      : (incoming, response) => sendCompletion(incoming, response).catch(() => {});
  const server = createServer({ keepAliveTimeout: 600_000 }, handleRequest);
  server.listen(0, "127.0.0.1", 4096, () => console.log(`http://127.0.0.1:${server.address().port}`));
}
