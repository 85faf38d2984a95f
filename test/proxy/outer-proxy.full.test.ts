import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, it, onTestFinished } from "vitest";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  createTempDirectory,
  fetchResponse,
  spawnCli,
  startMockServer,
  waitUntil,
} from "./support.ts";

async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Starts a TLS upstream with a self-signed certificate, and a CONNECT proxy that leads only to it. */
async function startServers() {
  const [keyPath, certificatePath] = ["key.pem", "certificate.pem"].map((name) => join(createTempDirectory(), name));
  const flags = "req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...flags.split(" "), "-keyout", keyPath, "-out", certificatePath], { stdio: "pipe" });
  const [receivedRequests, tunnels] = [[], []];
  const tlsOptions = { key: readFileSync(keyPath), cert: readFileSync(certificatePath) };
  const port = await listenOnLoopback(
    createHttpsServer(tlsOptions, (request, response) => {
      receivedRequests.push(request.resume());
      response.setHeader("content-type", "application/json").end(JSON.stringify(buildCompletion()));
    }),
  );
  const tunnelServer = createHttpServer().on("connect", (request, client) => {
    tunnels.push([request.url, request.headers["proxy-authorization"]]);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(client, connect(port, "127.0.0.1"), client, () => {});
  });
  const proxyAddress = `127.0.0.1:${await listenOnLoopback(tunnelServer)}`;
  return { upstreamAddress: `127.0.0.1:${port}`, proxyAddress, certificatePath, receivedRequests, tunnels };
}

async function postThroughServe(upstreamUrl, env) {
  const { output } = spawnCli(["serve", "--port", "0", "--upstream", upstreamUrl], { env });
  const url = await waitUntil(() => output.stdout.match(/http:\S+/)?.[0] ?? Promise.reject(output.stderr));
  return fetchResponse({ url }, CHAT, { body: buildChatBody(40) });
}

it.each(["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"])("tunnels through HTTPS_PROXY, and trusts %s", async (variable) => {
  const { upstreamAddress, proxyAddress, certificatePath, receivedRequests, tunnels } = await startServers();
  const env = { https_proxy: "", HTTPS_PROXY: `ann:p%40ss@${proxyAddress}`, [variable]: certificatePath };
  expect((await postThroughServe(`https://${upstreamAddress}`, env)).status).toBe(200);
  expect(tunnels).toContainEqual([upstreamAddress, `Basic ${btoa("ann:p@ss")}`]);
  expect(receivedRequests.filter(({ headers }) => headers["proxy-authorization"])).toEqual([]);
});

it.each([".corp.test, 127.0.0.1", "::1/128,10.0.0.0/99,127.0.0.0/8"])(
  "connects directly with NO_PROXY=%s",
  async (NO_PROXY) => {
    const { upstreamAddress, proxyAddress, certificatePath, tunnels } = await startServers();
    const env = { HTTPS_PROXY: proxyAddress, NO_PROXY, NODE_EXTRA_CA_CERTS: certificatePath };
    expect([(await postThroughServe(`https://${upstreamAddress}`, env)).status, tunnels]).toEqual([200, []]);
  },
);

it("sends nothing to a server whose certificate is not trusted", async () => {
  const { upstreamAddress, proxyAddress, receivedRequests } = await startServers();
  const { status, text } = await postThroughServe(`https://${upstreamAddress}`, { HTTPS_PROXY: proxyAddress });
  expect([status, text, receivedRequests]).toEqual([502, expect.stringContaining("SELF_SIGNED_CERT"), []]);
});

it("tunnels to the summarizer's endpoint, and never for plain HTTP on loopback", async () => {
  const { upstreamAddress, proxyAddress, certificatePath, tunnels } = await startServers();
  const localServer = await startMockServer({ [CHAT]: buildCompletion() });
  await postThroughServe(localServer.url, {
    ALL_PROXY: proxyAddress,
    NODE_EXTRA_CA_CERTS: certificatePath,
    FOLDBACK_SUMMARY_URL: `https://${upstreamAddress}/v1`,
    FOLDBACK_WAIT_FOR_SUMMARY: "true",
    FOLDBACK_BUDGET: "8k",
  });
  expect(localServer.receivedRequests).toHaveLength(1);
  expect(new Set(tunnels.map(([address]) => address))).toEqual(new Set([upstreamAddress]));
});

it("rejects an invalid HTTPS_PROXY without printing it", async () => {
  const { upstreamAddress, proxyAddress } = await startServers();
  const env = { HTTPS_PROXY: `ftp://ann:hunter2@${proxyAddress}` };
  const { exited, output } = spawnCli(["serve", "--port", "0", "--upstream", `https://${upstreamAddress}`], { env });
  expect([await exited, output.stderr]).toEqual([
    2,
    expect.stringMatching(/^error: HTTPS_PROXY must be (?!.*hunter2)/),
  ]);
});
