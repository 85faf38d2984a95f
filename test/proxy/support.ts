import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { startProxy } from "../../src/proxy/index.ts";
import { startProvider } from "../support/provider/index.ts";

export const CLI = resolve("dist/cli/main.js");
export const CHAT = "/v1/chat/completions";
export const RULE = "Never touch the billing tables.";

export const waitUntil = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export function createTempDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "foldback-proxy-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export async function startMockProvider(options) {
  const started = await startProvider(options);
  onTestFinished(started.close);
  return started;
}

/** Starts an HTTP server. `routes` maps a path to a JSON body or a handler; `receivedRequests` omits 404s. */
export async function startMockServer(routes) {
  const receivedRequests = [];
  const http = createServer(async (incoming, response) => {
    const route = routes[incoming.url.split("?")[0]];
    const body = await buffer(incoming).catch(() => undefined);
    if (!route) return response.writeHead(404).end();
    const entry = { method: incoming.method, url: incoming.url, headers: incoming.headers, body, response };
    receivedRequests.push(entry);
    const responseBody = typeof route === "function" ? await route(response, entry) : route;
    if (responseBody && !response.headersSent)
      response.setHeader("content-type", "application/json").end(JSON.stringify(responseBody));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const close = () => http.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${http.address().port}`, receivedRequests, close };
}

export const buildCompletion = (promptTokens, content = "Done.") => ({
  choices: [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }],
  usage: promptTokens && { prompt_tokens: promptTokens, completion_tokens: 2 },
});

/** Starts a proxy in this process. `events` collects its log. */
export async function startTestProxy(upstream, options = {}) {
  const events = [];
  const log = { write: (line) => events.push(JSON.parse(line)) };
  const proxy = await startProxy({ upstream, store: createTempDirectory(), summarize: false, log, ...options });
  onTestFinished(() => proxy.close({ graceMs: 0 }));
  return { ...proxy, events };
}

/** Resolves to the unread response. Uses node:http, because fetch normalizes paths and headers and decodes bodies. */
export async function openRequest({ url }, path, { body, headers, method = body ? "POST" : "GET", signal } = {}) {
  const { hostname, port } = new URL(url);
  const outgoing = request({
    hostname,
    port,
    path,
    method,
    signal,
    headers: { "content-type": "application/json", ...headers },
  });
  outgoing.end(body?.constructor === Object ? JSON.stringify(body) : body);
  const [response] = await once(outgoing, "response");
  outgoing.on("error", () => {});
  return response;
}

export async function fetchResponse(...args) {
  const response = await openRequest(...args);
  const bytes = await buffer(response);
  const text = bytes.toString();
  return { status: response.statusCode, headers: response.headers, bytes, text, json: () => JSON.parse(text) };
}

/** Builds the Chat Completions body of a tool loop. Each body is a prefix of every longer one. */
export function buildChatBody(steps, { lines = 20, model = "local-model", ...fields } = {}) {
  const buildStep = (_, index) => {
    const id = `call${String(index).padStart(5, "0")}`;
    const read = { name: "read", arguments: JSON.stringify({ path: `src/part${index}.ts` }) };
    const buildLine = (_, at) =>
      `export const value${index}x${at} = "the total of order ${index * 31 + at} is checked";`;
    return [
      { role: "assistant", content: null, tool_calls: [{ id, type: "function", function: read }] },
      { role: "tool", tool_call_id: id, content: Array.from({ length: lines }, buildLine).join("\n") },
    ];
  };
  const parameters = { type: "object", properties: { path: { type: "string" } } };
  return {
    model,
    messages: [
      { role: "system", content: "You are a coding agent." },
      { role: "user", content: `Tidy the project. ${RULE}` },
      ...Array.from({ length: steps }, buildStep).flat(),
    ],
    tools: [{ type: "function", function: { name: "read", description: "Reads a file.", parameters } }],
    ...fields,
  };
}

/** Spawns a process with only PATH and `env`, and kills it when the test finishes. */
export function spawnProcess(program, args, { env, cwd } = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (chunk) => {
      output[name] += chunk;
    });
  }
  const exited = once(child, "close").then(([code]) => code);
  const kill = (signal = "SIGKILL") => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(() => kill());
  return { output, exited, kill };
}

export const spawnCli = (args, { env, cwd } = {}) =>
  spawnProcess(process.execPath, [CLI, ...args], { cwd, env: { FOLDBACK_HOME: createTempDirectory(), ...env } });

/** Spawns the built `foldback serve` on a free port. */
export async function spawnProxy(...args) {
  const child = spawnCli(["serve", "--port", "0", ...args]);
  const url = await waitUntil(() => child.output.stdout.match(/http:\S+/)?.[0] ?? Promise.reject(child.output.stderr));
  return { ...child, url };
}

/** Finds a port for a server that does not accept port 0. */
export async function findFreePort() {
  const { url, close } = await startMockServer({});
  close();
  return new URL(url).port;
}
