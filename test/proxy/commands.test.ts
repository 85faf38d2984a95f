import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { buildAgentEnvironment } from "../../src/proxy/agent-environment.ts";
import {
  buildChatBody,
  CHAT,
  createTempDirectory,
  fetchResponse,
  openRequest,
  spawnCli,
  spawnProxy,
  startMockProvider,
  startMockServer,
  waitUntil,
} from "./support.ts";
import { writeFiles } from "./write-files.ts";

const buildNodeCommand = (script) => ["--", process.execPath, "--input-type=module", "-e", script];
const buildPostCommand = (variable, path) =>
  buildNodeCommand(
    `await fetch(process.env.${variable} + "${path}", { method: "POST", body: ${JSON.stringify(JSON.stringify(buildChatBody(40)))} })`,
  );

describe("foldback serve", () => {
  it("compacts, logs lines of JSON, and finishes a stream after SIGTERM", async () => {
    const upstream = await startMockServer({ [CHAT]: (response) => response.writeHead(200).write("begun ") });
    const proxy = await spawnProxy("--upstream", upstream.url, "--budget", "4k");
    const response = await openRequest(proxy, CHAT, { body: buildChatBody(40) });
    const exited = proxy.kill("SIGTERM");
    await waitUntil(() => expect(fetchResponse(proxy, "/health")).rejects.toThrow());
    upstream.receivedRequests[0].response.end("and ended");
    expect([await text(response), await exited]).toEqual(["begun and ended", 0]);
    expect(
      proxy.output.stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toContainEqual(expect.objectContaining({ event: "request", action: "folded" }));
  });

  it("reports a port that is in use", async () => {
    const { url } = await startMockServer({});
    const proxy = spawnCli(["serve", "--upstream", url, "--port", new URL(url).port]);
    expect([await proxy.exited, proxy.output.stderr]).toEqual([
      2,
      expect.stringMatching(/^error: .*already in use.*--port.*\n$/),
    ]);
  });
});

describe("foldback run", () => {
  it("compacts the agent's requests, and prints the savings on exit", async () => {
    const [upstream, log] = [await startMockProvider(), join(createTempDirectory(), "log")];
    const run = spawnCli([
      "run",
      "--upstream",
      upstream.url,
      "--budget",
      "4k",
      "--no-summary",
      "--log",
      log,
      ...buildPostCommand("OPENAI_BASE_URL", "/chat/completions"),
    ]);
    expect(await run.exited).toBe(0);
    expect(upstream.requests.map(({ tokens }) => tokens < 4_000)).toEqual([true]);
    expect(run.output).toEqual({
      stdout: "",
      stderr: expect.stringMatching(
        /^foldback: .*`foldback mcp`.*\nfoldback: saved [\d,]+ of [\d,]+ input tokens \(\d\d%\) in 1 request, with 1 fold\. Estimated input cost: \d+% (?:less|more) with Foldback, at usual prices\. The window was a guess.*\n$/,
      ),
    });
    expect(readFileSync(log, "utf8")).toContain('"action":"folded"');
  });

  it("reports a budget below the system prompt and tools", async () => {
    const { url } = await startMockProvider();
    const run = spawnCli([
      "run",
      "--upstream",
      url,
      "--budget",
      "8",
      ...buildPostCommand("OPENAI_BASE_URL", "/chat/completions"),
    ]);
    expect([await run.exited, run.output.stderr]).toEqual([0, expect.stringContaining("alone exceeded --budget")]);
  });

  it("compacts in memory and warns when the default store cannot be opened", async () => {
    const [upstream, file] = [await startMockProvider(), join(createTempDirectory(), "file")];
    writeFileSync(file, "");
    const flags = ["--upstream", upstream.url, "--budget", "4k"];
    const run = spawnCli(["run", ...flags, ...buildPostCommand("OPENAI_BASE_URL", "/chat/completions")], {
      env: { FOLDBACK_HOME: file },
    });
    expect([await run.exited, run.output.stderr]).toEqual([0, expect.stringMatching(/1 fold.*The store failed/)]);
  });

  it("routes each protocol to the URL in its environment variable", async () => {
    const [openai, others] = [await startMockProvider(), await startMockProvider()];
    const env = {
      OPENAI_BASE_URL: `${openai.url}/gateway/v1`,
      ANTHROPIC_BASE_URL: others.url,
      GOOGLE_GEMINI_BASE_URL: others.url,
    };
    await spawnCli(["run", ...buildPostCommand("OPENAI_API_BASE", "/chat/completions")], { env }).exited;
    expect(openai.requests.map(({ url }) => url.pathname)).toEqual([`/gateway${CHAT}`]);
    expect(others.requests).toEqual([]);
  });

  it.each([
    [".env", "\ufeffOPENAI_BASE_URL=http://127.0.0.1:1/v1\r\n", true],
    ["prod.env", "OPENAI_API_BASE=http://127.0.0.1:1/v1", true],
    [".env", "OPENAI_BASE_URL=https://api.openai.com/v1", false],
  ])("does not hide a gateway in an unknown agent's %s: %j", async (name, text, isBypassed) => {
    const cwd = createTempDirectory();
    writeFiles(cwd, { [name]: text });
    const script = "console.log(Object.keys(process.env).filter((name) => name.includes('BASE')).sort().join())";
    const command = [process.execPath, "-e", script, "--", "--env=prod.env"];
    const { exited, output } = spawnCli(["run", "--", ...command], { cwd, env: { HOME: cwd } });
    expect(await exited).toBe(0);
    const openAiNames = isBypassed ? "" : ",OPENAI_API_BASE,OPENAI_BASE_URL";
    expect(output.stdout.trim()).toBe(`ANTHROPIC_BASE_URL,GOOGLE_GEMINI_BASE_URL${openAiNames}`);
    expect(output.stderr.match(/Requests bypass Foldback/g) ?? []).toHaveLength(isBypassed ? 1 : 0);
  });

  it("defaults to each provider's API, and exempts loopback from an outer HTTP proxy", () => {
    const { upstream, buildVariables: variables } = buildAgentEnvironment({
      env: { ANTHROPIC_BASE_URL: "", https_proxy: "set", NO_PROXY: "a" },
    });
    expect(upstream).toMatchObject({ anthropic: "https://api.anthropic.com", openai: "https://api.openai.com/v1" });
    expect(variables("PROXY")).toMatchObject({
      ANTHROPIC_BASE_URL: "PROXY/anthropic",
      OPENAI_BASE_URL: "PROXY/openai/v1",
      NO_PROXY: "a,127.0.0.1",
    });
  });

  it.each([
    ["its exit code", buildNodeCommand("process.exit(7)"), 7, "no request came through"],
    [
      "the signal that ended it",
      buildNodeCommand("process.kill(process.pid, 'SIGKILL')"),
      137,
      "no request came through",
    ],
    ["a missing command", ["foldback-no-such-agent", "--help"], 127, "command not found"],
    ["a command that cannot be run", ["/dev/null"], 126, "/dev/null: cannot be run (EACCES)"],
  ])("maps %s to an exit code and a message", async (_, agent, code, message) => {
    const run = spawnCli(["run", "--upstream", (await startMockServer({})).url, ...agent]);
    expect([await run.exited, run.output.stderr]).toEqual([code, expect.stringContaining(message)]);
  });

  it.each(["SIGINT", "SIGTERM", "SIGHUP"])("forwards %s", async (signal) => {
    const agent = buildNodeCommand(
      `process.on("${signal}", () => process.exit(9)); console.log("ready"); setTimeout(() => {}, 60000)`,
    );
    const run = spawnCli(["run", "--upstream", (await startMockServer({})).url, ...agent]);
    await waitUntil(() => expect(run.output.stdout).toBe("ready\n"));
    expect(await run.kill(signal)).toBe(9);
  });
});
