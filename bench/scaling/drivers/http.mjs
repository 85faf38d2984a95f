import { createFetch } from "../../../dist/integrations/fetch/index.js";
import { postCompletion } from "../../proxy/client.mjs";
import { startProxy, startUpstream } from "../../proxy/servers.mjs";
import { assertCompacted } from "./body.mjs";

export function openFetchSession({ budget }) {
  let sentBody;
  async function fetchStubResponse(_url, { body }) {
    sentBody = body;
    return Response.json({ choices: [] });
  }
  const compactingFetch = createFetch({ budget, summarize: false, fetch: fetchStubResponse });
  return {
    async setUpCall(request) {
      await compactingFetch.idle();
      const body = Buffer.from(JSON.stringify(request)).toString();
      return async () => {
        await (await compactingFetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body })).json();
        assertCompacted(sentBody, body);
      };
    },
  };
}

let upstream;

export async function openProxySession({ budget }) {
  upstream ??= await startUpstream();
  const { url, stopProcess } = await startProxy(upstream, "--budget", `${budget}`, "--no-summary");
  return {
    setUpCall(request) {
      const body = Buffer.from(JSON.stringify(request));
      return async () => {
        const action = (await postCompletion(url, body)).headers["x-foldback-action"];
        if (!/folded|reused|edited/.test(action))
          throw new Error(`Expected a compacted request, but x-foldback-action was "${action}".`);
      };
    },
    closeSession: stopProcess,
  };
}
