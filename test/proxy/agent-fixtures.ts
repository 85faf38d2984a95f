// Needs `npm ci --prefix test/agents --ignore-scripts`, which leaves each native binary in its platform's package.
import { resolve } from "node:path";

const PLATFORM = `${process.platform}-${process.arch}`;
const resolveAgentPackage = (path) => resolve("test/agents/node_modules", path);
const enableVariables = (...names) => Object.fromEntries(names.map((name) => [name, "1"]));

/**
 * Each agent's configuration has a gateway and an MCP server of the user's own, and nothing about Foldback. Its
 * telemetry and update checks are off. `files` are relative to a scratch home.
 */
export const AGENTS = {
  "Claude Code": {
    rulesFile: "CLAUDE.md",
    buildReadCall: (path) => ({ name: "Read", input: { file_path: path } }),
    configureAgent: ({ gatewayUrl, userServer, task }) => ({
      command: [resolveAgentPackage(`@anthropic-ai/claude-code-${PLATFORM}/claude`), "-p", task],
      env: {
        ANTHROPIC_API_KEY: "made-up",
        ...enableVariables("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"),
        ...enableVariables("DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"),
      },
      files: {
        ".claude/settings.json": { env: { ANTHROPIC_BASE_URL: gatewayUrl } },
        ".claude.json": { mcpServers: { own: userServer } },
      },
      // Claude Code keeps its state in this file.
      stateFiles: [".claude.json"],
    }),
  },
  Codex: {
    rulesFile: "AGENTS.md",
    buildReadCall: (path) => ({ name: "exec_command", input: { cmd: `cat ${path}`, login: false } }),
    configureAgent: ({ gatewayUrl, userServer, task }) => ({
      command: [
        ...[process.execPath, resolveAgentPackage("@openai/codex/bin/codex.js")],
        ...["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", task],
      ],
      env: { OPENAI_API_KEY: "made-up" },
      files: {
        ".codex/config.toml": `model = "test-model"
        model_provider = "own"
        check_for_update_on_startup = false
        web_search = "disabled"
        analytics.enabled = false
        feedback.enabled = false
        otel = { exporter = "none", metrics_exporter = "none", trace_exporter = "none" }
        [features]
        api_key_model_discovery = false
        apps = false
        daemon_auto_start = false
        daemon_updates = false
        in_app_updates = false
        model_catalog_lookup = false
        plugins = false
        remote_plugin = false
        shell_snapshot = false
        [model_providers.own]
        name = "Gateway"
        base_url = "${gatewayUrl}/v1"
        env_key = "OPENAI_API_KEY"
        [mcp_servers.own]
        command = ${JSON.stringify(userServer.command)}
        args = ${JSON.stringify(userServer.args)}
        required = true`,
      },
    }),
  },
  opencode: {
    rulesFile: "AGENTS.md",
    buildReadCall: (path) => ({ name: "read", input: { filePath: path } }),
    configureAgent: ({ gatewayUrl, userServer, task }) => ({
      command: [resolveAgentPackage(`opencode-${PLATFORM}/bin/opencode`), "run", task],
      env: {
        ANTHROPIC_API_KEY: "made-up",
        ...enableVariables(
          ...["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"].map(
            (name) => `OPENCODE_DISABLE_${name}`,
          ),
        ),
        // opencode tries to install its plugin SDK, which no plugin here imports.
        npm_config_offline: "true",
      },
      files: {
        ".config/opencode/opencode.json": {
          $schema: "https://opencode.ai/config.json",
          model: "anthropic/claude-sonnet-4-6",
          provider: { anthropic: { options: { baseURL: `${gatewayUrl}/v1` } } },
          mcp: { own: { type: "local", command: [userServer.command, ...userServer.args] } },
        },
      },
    }),
  },
  "Gemini CLI": {
    rulesFile: "GEMINI.md",
    buildReadCall: (path) => ({ name: "read_file", input: { file_path: path } }),
    configureAgent: ({ gatewayUrl, userServer, task }) => ({
      command: [
        ...[process.execPath, resolveAgentPackage("@google/gemini-cli/bundle/gemini.js")],
        ...["--model", "gemini-3-pro-preview", "--prompt", task],
      ],
      env: { GEMINI_API_KEY: "made-up", GEMINI_CLI_TRUST_WORKSPACE: "true" },
      files: {
        ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${gatewayUrl}`,
        ".gemini/settings.json": {
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          model: { disableLoopDetection: true },
          mcpServers: { own: { ...userServer, trust: true } },
        },
      },
    }),
  },
  pi: {
    rulesFile: "AGENTS.md",
    buildReadCall: (path) => ({ name: "read", input: { path } }),
    configureAgent: ({ gatewayUrl, userServer, task }) => ({
      command: [
        ...[process.execPath, resolveAgentPackage("@earendil-works/pi-coding-agent/dist/bundle/cli.js")],
        ...["--provider", "anthropic", "--model", "claude-opus-5-5", "--print", task],
      ],
      env: { ANTHROPIC_API_KEY: "made-up", ...enableVariables("PI_OFFLINE", "PI_SKIP_VERSION_CHECK") },
      files: {
        ".pi/agent/settings.json": { enableAnalytics: false },
        ".pi/agent/models.json": { providers: { anthropic: { baseUrl: gatewayUrl } } },
        ".pi/agent/mcp.json": { mcpServers: { own: { ...userServer, exposure: "direct" } } },
      },
    }),
  },
};

const LOGIN_CLAIMS = { sub: "made-up", exp: 4e9, "https://api.openai.com/auth": { chatgpt_account_id: "made-up" } };
const LOGIN_TOKEN = [{ alg: "none" }, LOGIN_CLAIMS, "unsigned"]
  .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
  .join(".");

// With a login and its built-in provider, Codex tries a WebSocket first, and then compresses request bodies with zstd.
AGENTS["Codex with a ChatGPT login"] = {
  ...AGENTS.Codex,
  expectedEncoding: "zstd",
  configureAgent(options) {
    const { command, files } = AGENTS.Codex.configureAgent(options);
    const urls = `openai_base_url = "${options.gatewayUrl}/v1"\nchatgpt_base_url = "${options.gatewayUrl}/account"`;
    const tokens = {
      id_token: LOGIN_TOKEN,
      access_token: LOGIN_TOKEN,
      refresh_token: "made-up",
      account_id: "made-up",
    };
    return {
      command,
      files: {
        ".codex/config.toml": files[".codex/config.toml"].replace('model_provider = "own"', urls),
        ".codex/auth.json": { auth_mode: "chatgpt", tokens, last_refresh: new Date().toISOString() },
      },
    };
  },
};
