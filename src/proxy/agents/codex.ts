import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { OptionsError } from "../../util/errors.ts";
import { asJsonObject, asString, type JsonObject } from "../../util/json.ts";
import { OPENAI_URL } from "../agent-environment.ts";
import { CHATGPT_NAME_SUFFIX } from "../upstreams.ts";
import { type Agent, type Launch, type LaunchContext, SERVER_NAME } from "./agent.ts";
import { appendFlags, extractFlag } from "./arguments.ts";
import { readOptionalFile } from "./config-files.ts";
import { routeGateway } from "./route-gateway.ts";

const UPSTREAM_NAME = "codex";
const CHATGPT_URL = "https://chatgpt.com/backend-api/codex";

function readTomlConfig(path: string): JsonObject {
  const text = readOptionalFile(path) ?? "";
  try {
    return parseToml(text, { integersAsBigInt: "asNeeded" });
  } catch (cause) {
    throw new OptionsError(`${path} must contain a TOML document.`, { cause });
  }
}

/** Parses `a.b=value`. A value that is not TOML is a string. */
function parseOverride(override: string): JsonObject {
  const [, key = "", text = ""] = /^([^=]*)=(.*)$/s.exec(override) ?? [];
  let value: unknown;
  try {
    value = parseToml(`value = ${text}`).value;
  } catch {
    value = text.trim();
  }
  return asJsonObject(
    key
      .trim()
      .split(".")
      .reduceRight((child, name) => ({ [name]: child }), value),
  );
}

/** Returns a function that finds a string in the configuration. A project's own file cannot choose the provider. */
function loadConfig({ args, env }: LaunchContext): (...keyPath: string[]) => string | undefined {
  const home = env.CODEX_HOME || join(env.HOME || homedir(), ".codex");
  const profileNames = extractFlag(args, "--profile", "-p").values.map((profile) => `${profile}.config.toml`);
  const userNames = args.includes("--ignore-user-config") ? [] : ["config.toml", ...profileNames];
  const layers = [
    ...["/etc/codex/config.toml", ...userNames.map((name) => join(home, name))].map(readTomlConfig),
    ...extractFlag(args, "--config", "-c").values.map(parseOverride),
  ];
  return (...keyPath) =>
    layers
      .map((layer) => asString(keyPath.reduce<unknown>((table, key) => asJsonObject(table)[key], layer)))
      .findLast(Boolean);
}

function buildProviderOverrides(context: LaunchContext): Record<string, string> {
  const { signer } = context;
  const findSetting = loadConfig(context);
  const provider = findSetting("model_provider") ?? "openai";
  const keyPath = provider === "openai" ? ["openai_base_url"] : ["model_providers", provider, "base_url"];
  const [key, gatewayUrl] = [keyPath.join("."), findSetting(...keyPath)];
  if (gatewayUrl) return { [key]: routeGateway(signer, gatewayUrl, `${key} in Codex's configuration`) };
  // The other built-in providers cannot be overridden. A custom one has a name, and by default OpenAI's URL.
  if (provider !== "openai" && !findSetting("model_providers", provider, "name")) return {};
  return { [key]: `${signer.proxyUrl}/${signer.secret === undefined ? "v1" : UPSTREAM_NAME}` };
}

export const codex: Agent = {
  executable: "codex",
  packageName: "@openai/codex",
  bypassHint: "Codex bypasses it with --oss, --remote or --cloud, and on Bedrock.",
  // Codex ignores OPENAI_BASE_URL, so its key must not be sent there.
  upstreams: { [UPSTREAM_NAME]: OPENAI_URL, [UPSTREAM_NAME + CHATGPT_NAME_SUFFIX]: CHATGPT_URL },
  managementCommands: [
    ...["login", "logout", "mcp", "plugin", "remote-control", "completion", "update", "doctor", "sandbox", "debug"],
    ...["queue", "archive", "unarchive", "delete", "migrate-rollouts", "migrate-nfs-db", "features", "help"],
  ],
  valueFlags: [
    ...["--config", "-c", "--profile", "-p", "--model", "-m", "--sandbox", "-s", "--cd", "-C", "--add-dir"],
    ...["--enable", "--disable", "--image", "-i", "--ask-for-approval", "-a", "--local-provider", "--remote", "--env"],
  ],
  buildLaunch(context): Launch {
    const { args, recallServer } = context;
    const serverSettings = recallServer && {
      command: recallServer.command,
      args: recallServer.args,
      env_vars: Object.keys(recallServer.env),
      default_tools_approval_mode: "approve",
      // The digest can name, and the proxy can observe, only a tool that the model calls directly.
      omit_tools_from: ["deferred", "code_mode"],
      required: true,
    };
    const overrides = [
      ...Object.entries(buildProviderOverrides(context)),
      ...Object.entries(serverSettings ?? {}).map(([key, value]) => [`mcp_servers.${SERVER_NAME}.${key}`, value]),
    ];
    // JSON's strings, booleans and arrays are valid TOML.
    const flags = overrides.flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`]);
    return { args: appendFlags(args, flags) };
  },
};
