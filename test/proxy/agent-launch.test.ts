import { chmodSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { buildAgentEnvironment } from "../../src/proxy/agent-environment.ts";
import { isManagementCommand } from "../../src/proxy/agents/arguments.ts";
import { readJsonConfig } from "../../src/proxy/agents/config-files.ts";
import { mirrorDirectory } from "../../src/proxy/agents/mirror-directory.ts";
import { interceptFetch } from "../../src/proxy/agents/plugins.ts";
import { findAgent } from "../../src/proxy/agents/registry.ts";
import { createAgentLauncher } from "../../src/proxy/create-agent-launcher.ts";
import { parseSignedRoute } from "../../src/proxy/signed-route.ts";
import { createTempDirectory, spawnCli, startMockServer, waitUntil } from "./support.ts";
import { writeFiles } from "./write-files.ts";

const GATEWAY_URL = "https://gateway.test/team";
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const decodeRoute = (url) => parseSignedRoute(new URL(url).pathname, "secret")?.baseUrl;

/** Builds the launch of `command` in a scratch home that contains `files`. No process is started. */
function buildLaunch(command, { files = {}, env } = {}) {
  const [home, printWarning] = [createTempDirectory(), vi.fn()];
  writeFiles(home, files);
  const launch = findAgent(command).agent.buildLaunch({
    args: command.slice(1),
    env: { HOME: home, ...env },
    variables: { ANTHROPIC_BASE_URL: "http://127.0.0.1:1/anthropic" },
    workingDirectory: join(home, "project"),
    temporaryDirectory: createTempDirectory(),
    signer: { proxyUrl: "http://127.0.0.1:1", secret: "secret" },
    recallServer: {
      command: "node",
      args: ["foldback", "mcp"],
      env: { FOLDBACK_STORE: "redis://:hunter2@cache.test" },
    },
    printWarning,
  });
  expect(String(launch.args)).not.toContain("hunter2");
  return { ...launch, home, printWarning };
}

it.each([
  ["/opt/bin/claude -p codex", "claude", 1],
  ["codex.cmd", "codex", 1],
  ["npx -y @google/gemini-cli@latest -p x", "gemini", 3],
  ["pnpm dlx opencode-ai", "opencode", 3],
  ["node /lib/node_modules/@earendil-works/pi-coding-agent/cli.js", "pi", 2],
  ["node gemini.js", undefined, undefined],
  ["node agent.js claude", undefined, undefined],
  ["python pi", undefined, undefined],
  ["npx", undefined, undefined],
])("findAgent recognises %j as %s", (commandLine, executable, argsIndex) => {
  const match = findAgent(commandLine.split(" "));
  expect([match?.agent.executable, match?.argsIndex]).toEqual([executable, argsIndex]);
});

it.each([
  [{ OLLAMA_HOST: "gpu-box" }, undefined, "http://gpu-box:11434/", "PROXY/ollama_host"],
  [{}, "http://127.0.0.1:11434", undefined, "PROXY"],
  [{ OLLAMA_HOST: "gpu-box" }, GATEWAY_URL, undefined, undefined],
  [{}, undefined, undefined, undefined],
])(
  "with %j and the upstream %s, OLLAMA_HOST leads to %s through %s",
  (env, upstream, expectedTarget, expectedValue) => {
    const environment = buildAgentEnvironment({ env, upstream });
    expect(environment.upstream.ollama_host).toBe(expectedTarget);
    expect(environment.buildVariables("PROXY").OLLAMA_HOST).toBe(expectedValue);
  },
);

it("a known agent's OPENAI_BASE_URL does not lead to the gateway in OPENAI_API_BASE", () => {
  const { buildVariables } = buildAgentEnvironment({ env: { OPENAI_API_BASE: GATEWAY_URL }, ignoresAliases: true });
  expect(buildVariables("PROXY")).not.toHaveProperty("OPENAI_BASE_URL");
  expect(buildVariables("PROXY").OPENAI_API_BASE).toBe("PROXY/openai-base");
});

it("Codex's default upstream is OpenAI, whatever OPENAI_BASE_URL is", () => {
  vi.stubEnv("OPENAI_BASE_URL", GATEWAY_URL);
  onTestFinished(() => void vi.unstubAllEnvs());
  using launcher = createAgentLauncher({ command: ["codex"], cliPath: "", printWarning: vi.fn() });
  expect(launcher.proxyOptions.upstream.codex).toBe("https://api.openai.com/v1");
});

describe("Claude Code", () => {
  const readSettings = ({ args }) => readJson(args[args.indexOf("--settings") + 1]);

  it("keeps the gateway in .claude.json", () => {
    const files = { ".claude.json": { env: { ANTHROPIC_BASE_URL: GATEWAY_URL } } };
    expect(decodeRoute(readSettings(buildLaunch(["claude"], { files })).env.ANTHROPIC_BASE_URL)).toBe(GATEWAY_URL);
  });
  const files = {
    ".claude/settings.json": { env: { ANTHROPIC_BASE_URL: "https://user.test/" } },
    "project/.claude/settings.local.json": { env: { ANTHROPIC_BASE_URL: GATEWAY_URL } },
  };

  it.each([
    [["-p"], GATEWAY_URL],
    [["--setting-sources=user"], "https://user.test/"],
  ])("with %j keeps the gateway %s", (args, expectedUrl) => {
    const { env } = readSettings(buildLaunch(["claude", ...args], { files }));
    expect(decodeRoute(env.ANTHROPIC_BASE_URL)).toBe(expectedUrl);
  });

  it("uses a project's gateway in an interactive session only once the user trusts the project", () => {
    const launch = buildLaunch(["claude"], { files });
    expect([readSettings(launch).env, launch.printWarning.mock.calls.length]).toEqual([{}, 1]);
    const trustFile = { ".claude.json": { projects: { [tmpdir()]: { hasTrustDialogAccepted: true } } } };
    const { env } = readSettings(buildLaunch(["claude"], { files: { ...files, ...trustFile } }));
    expect(decodeRoute(env.ANTHROPIC_BASE_URL)).toBe(GATEWAY_URL);
  });

  it("merges the user's --settings, and leaves the arguments after -- alone", () => {
    const settings = JSON.stringify({ model: "opus", env: { HTTPS_PROXY: "x" }, permissions: { allow: ["Read"] } });
    const launch = buildLaunch(["claude", "--settings", settings, "--", "--settings=text"]);
    expect(launch.args.slice(3)).toEqual(["--", "--settings=text"]);
    expect(readSettings(launch)).toMatchObject({
      model: "opus",
      env: { HTTPS_PROXY: "x", NO_PROXY: "127.0.0.1" },
      permissions: { allow: ["Read", "mcp__foldback__foldback_recall"] },
    });
  });
});

describe("Codex", () => {
  const files = {
    ".codex/config.toml": `[model_providers.team]\nname = "Team"\nbase_url = "${GATEWAY_URL}"`,
    ".codex/work.config.toml": 'model_provider = "team"',
  };

  it.each([
    [[], "openai_base_url", "/codex"],
    [["-p", "work"], "model_providers.team.base_url", GATEWAY_URL],
    [["-cmodel_provider=team"], "model_providers.team.base_url", GATEWAY_URL],
    [["--config", `openai_base_url="${GATEWAY_URL}"`], "openai_base_url", GATEWAY_URL],
  ])("with %j overrides %s", (userArgs, expectedKey, expectedTarget) => {
    const { args } = buildLaunch(["codex", ...userArgs, "--", "task"], { files });
    const [key, value] = args[userArgs.length + 1].split("=");
    const url = JSON.parse(value);
    expect([key, decodeRoute(url) ?? new URL(url).pathname]).toEqual([expectedKey, expectedTarget]);
    expect(args.slice(-2)).toEqual(["--", "task"]);
  });
});

describe("Gemini CLI", () => {
  it("copies back what the agent saved, and none of the run's own settings", () => {
    const text = '{\n  // mine\n  "ui": { "theme": "dark" }\n}';
    const files = { ".gemini/settings.json": text, ".gemini/state.json": "old" };
    const { env, home, finalize } = buildLaunch(["gemini"], { files, env: { GEMINI_API_KEY: "made-up" } });
    const mirror = join(env.GEMINI_CLI_HOME, ".gemini");
    const editedText = readFileSync(join(mirror, "settings.json"), "utf8").replace("dark", "light");
    expect(editedText).toMatch(/foldback.*gemini-api-key/s);
    writeFiles(mirror, { "settings.json": editedText, "state.tmp": "new", "history/a": "created" });
    renameSync(join(mirror, "state.tmp"), join(mirror, "state.json"));
    finalize();
    const readSavedFile = (name) => readFileSync(join(home, ".gemini", name), "utf8");
    expect(["settings.json", "state.json", "history/a"].map(readSavedFile)).toEqual([
      text.replace("dark", "light"),
      "new",
      "created",
    ]);
  });

  it.each(["\uFEFF{}", '\uFEFF{\r\n\t"a": 1, // mine\r\n}', "", "// mine\n"])("saves a setting in %j", (text) => {
    const { env, home, finalize } = buildLaunch(["gemini"], { files: { ".gemini/settings.json": text } });
    const [copyPath, path] = [env.GEMINI_CLI_HOME, home].map((root) => join(root, ".gemini/settings.json"));
    finalize();
    expect(readFileSync(path, "utf8")).toBe(text);
    writeFiles(env.GEMINI_CLI_HOME, { ".gemini/settings.json": { ...readJsonConfig(copyPath), theme: "light" } });
    const expectedSettings = { ...readJsonConfig(path), theme: "light" };
    finalize();
    expect(readJsonConfig(path)).toEqual(expectedSettings);
    expect(readFileSync(path, "utf8").includes("// mine")).toBe(text.includes("// mine"));
    expect(readFileSync(path, "utf8").includes("\r\n")).toBe(text.includes("\r\n"));
  });

  it.each([
    `\ufeffGOOGLE_GEMINI_BASE_URL=${GATEWAY_URL}\r\n`,
    `A=1\n\ufeffGOOGLE_GEMINI_BASE_URL=${GATEWAY_URL}`,
    `GOOGLE_GEMINI_BASE_URL: ${GATEWAY_URL}`,
    `A=1\rexport\tGOOGLE_GEMINI_BASE_URL="${GATEWAY_URL}"\r`,
  ])("finds the gateway in the .env file %j", (text) => {
    const { env } = buildLaunch(["gemini"], { files: { ".gemini/.env": text } });
    const expected = buildLaunch(["gemini"], { files: { ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${GATEWAY_URL}` } });
    expect(env.GOOGLE_GEMINI_BASE_URL).toBeTypeOf("string");
    expect(env.GOOGLE_GEMINI_BASE_URL).toBe(expected.env.GOOGLE_GEMINI_BASE_URL);
  });

  it.each([
    [["--ignore-env"], {}],
    [[], { ".gemini/settings.json": { advanced: { ignoreLocalEnv: true } } }],
  ])("keeps the home's gateway if the project's .env file is ignored: %j %j", (args, settingsFiles) => {
    const files = { ...settingsFiles, ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${GATEWAY_URL}`, "project/.env": "A=1" };
    expect(decodeRoute(buildLaunch(["gemini", ...args], { files }).env.GOOGLE_GEMINI_BASE_URL)).toBe(GATEWAY_URL);
  });

  it("does not let a project's .env file choose the upstream", () => {
    const files = { "project/.env": `GOOGLE_GEMINI_BASE_URL=${GATEWAY_URL}` };
    const { env, printWarning } = buildLaunch(["gemini"], { files });
    expect(env).toHaveProperty("GOOGLE_GEMINI_BASE_URL", undefined);
    expect(printWarning).toHaveBeenCalledWith(expect.stringContaining("bypass"));
  });
});

it("opencode keeps the configuration in its variable", () => {
  const env = { OPENCODE_CONFIG_CONTENT: '{ "plugin": ["mine"], /* x */ "mcp": { "own": {} } }' };
  expect(JSON.parse(buildLaunch(["opencode"], { env }).env.OPENCODE_CONFIG_CONTENT)).toMatchObject({
    plugin: ["mine", expect.stringMatching(/^file:/)],
    mcp: { own: {}, foldback: { type: "local" } },
  });
});

it("the plugins redirect only model requests that are not signed", () => {
  const originalFetch = vi.fn();
  vi.stubGlobal("fetch", (...args) => originalFetch(...args));
  onTestFinished(() => vi.unstubAllGlobals());
  interceptFetch({ signer: { proxyUrl: "http://127.0.0.1:1", secret: "secret" }, pathPatterns: ["/messages$"] });
  const [url, body] = [`${GATEWAY_URL}/messages?beta=true`, '{"messages":[]}'];
  fetch(url, { body });
  fetch(url, { body, headers: { Authorization: "AWS4-HMAC-SHA256 x" } });
  fetch(url, { body: '{"content":"a chat message"}' });
  fetch(url, { body: `{"jsonrpc":"2.0","params":${body}}` });
  fetch(url);
  const [proxyUrl, ...otherUrls] = originalFetch.mock.calls.map(([input]) => input);
  expect([decodeRoute(proxyUrl), proxyUrl.endsWith("/messages?beta=true")]).toEqual([GATEWAY_URL, true]);
  expect(otherUrls).toEqual([url, url, url, url]);
});

it.each([
  ["pi install x", true],
  ["claude logs 1", true],
  ["claude --version", true],
  ["claude -p doctor", false],
  ["gemini extensions link .", true],
  ["codex mcp add own npx server", true],
  ["codex -c a=b --search sandbox ls", true],
  ["codex -C sandbox exec login", false],
  ["codex -- login", false],
])("isManagementCommand of %j is %s", (commandLine, expected) => {
  const command = commandLine.split(" ");
  expect(isManagementCommand(findAgent(command).agent, command.slice(1))).toBe(expected);
});

it("a management command gets the user's arguments and environment", async () => {
  const home = createTempDirectory();
  writeFiles(home, { codex: '#!/bin/sh\necho "$* [$OPENAI_BASE_URL]"', ".codex/config.toml": "[" });
  chmodSync(join(home, "codex"), 0o755);
  const { output, exited } = spawnCli(["run", "--", join(home, "codex"), "mcp", "add", "x"], { env: { HOME: home } });
  expect([await exited, output]).toEqual([0, { stdout: "mcp add x []\n", stderr: "" }]);
});

describe("mirrorDirectory", () => {
  /** Returns a function that replaces links in the mirror with `files`, and copies them back. */
  function startMirror(source, printWarning) {
    const mirror = createTempDirectory();
    const copyBack = mirrorDirectory(source, mirror, { omittedName: "", mergesJson: true, printWarning });
    return (files) => {
      for (const name of Object.keys(files)) rmSync(join(mirror, name), { force: true });
      writeFiles(mirror, files);
      copyBack();
    };
  }

  it("keeps what each of two concurrent runs saved", () => {
    const [source, printWarning] = [createTempDirectory(), vi.fn()];
    writeFiles(source, { "trust.json": { a: true, b: true } });
    const [saveFirst, saveSecond] = [startMirror(source, printWarning), startMirror(source, printWarning)];
    saveFirst({ "trust.json": { a: false, b: true }, "new.json": { x: 1 }, "notes/a.md": "first" });
    saveSecond({ "trust.json": { a: true, c: true }, "new.json": { y: 2 }, "notes/a.md": "second" });
    expect(readJson(join(source, "trust.json"))).toEqual({ a: false, c: true });
    expect(readJson(join(source, "new.json"))).toEqual({ x: 1, y: 2 });
    const noteNames = readdirSync(join(source, "notes")).sort();
    expect(noteNames.map((name) => readFileSync(join(source, "notes", name), "utf8"))).toEqual(["first", "second"]);
    expect(printWarning).toHaveBeenCalledExactlyOnceWith(expect.stringContaining(noteNames[1]));
  });

  it("deletes a file whose link was deleted, unless it was renamed or has changed", () => {
    const [source, mirror, printWarning] = [createTempDirectory(), createTempDirectory(), vi.fn()];
    writeFiles(source, { login: "token", renamed: "text", changed: "old" });
    const copyBack = mirrorDirectory(source, mirror, { omittedName: "settings", deletesFiles: true, printWarning });
    writeFiles(mirror, { settings: "" });
    for (const name of ["login", "changed"]) rmSync(join(mirror, name));
    renameSync(join(mirror, "renamed"), join(mirror, "backup"));
    utimesSync(join(source, "changed"), 1, 1);
    copyBack();
    expect(readdirSync(source).sort()).toEqual(["backup", "changed", "renamed"]);
    expect(printWarning).toHaveBeenCalledOnce();
  });

  it("writes through the user's link", () => {
    const [source, target] = [createTempDirectory(), createTempDirectory()];
    writeFiles(target, { "state.json": {} });
    symlinkSync(join(target, "state.json"), join(source, "state.json"));
    startMirror(source)({ "state.json": { a: 1 } });
    expect(readJson(join(target, "state.json"))).toEqual({ a: 1 });
  });
});

describe("foldback run removes its temporary files", () => {
  async function spawnFakeClaude(script, files) {
    const [home, temporaryRoot] = [createTempDirectory(), createTempDirectory()];
    writeFiles(home, { claude: `#!/bin/sh\n${script}`, ...files });
    chmodSync(join(home, "claude"), 0o755);
    const args = ["run", "--upstream", (await startMockServer({})).url, "--", join(home, "claude")];
    const run = spawnCli(args, { cwd: home, env: { HOME: home, TMPDIR: temporaryRoot } });
    return { ...run, listTemporaryFiles: () => readdirSync(temporaryRoot) };
  }

  it("after a signal, and says why no request may have come", async () => {
    const script = `echo ready; exec "${process.execPath}" -e "setTimeout(() => {}, 60_000)"`;
    const { output, kill, listTemporaryFiles } = await spawnFakeClaude(script);
    await waitUntil(() => expect(output.stdout).toBe("ready\n"));
    expect(listTemporaryFiles()).toHaveLength(1);
    expect([await kill("SIGTERM"), listTemporaryFiles()]).toEqual([143, []]);
    expect(output.stderr).toMatch(/^foldback: .*no request came through.*Bedrock.*\n$/);
  });

  it("when the agent's configuration is invalid", async () => {
    const { output, exited, listTemporaryFiles } = await spawnFakeClaude("echo ran", { ".claude/settings.json": "{" });
    expect([await exited, listTemporaryFiles()]).toEqual([2, []]);
    expect(output).toEqual({ stdout: "", stderr: expect.stringContaining("settings.json must contain a JSON object") });
  });
});
