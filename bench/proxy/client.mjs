import { once } from "node:events";
import { request } from "node:http";

/** Posts a Chat Completions body. `onChunk` is called for each chunk of the response. */
export async function postCompletion(url, body, { headers, signal, onChunk } = {}) {
  const startMs = performance.now();
  const clientRequest = request(`${url}/v1/chat/completions`, { method: "POST", headers, signal }).end(body);
  const [response] = await once(clientRequest, "response");
  let text = "";
  for await (const chunk of response) {
    text += chunk;
    onChunk?.();
  }
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}: ${text}`);
  return { durationMs: performance.now() - startMs, headers: response.headers, text };
}
