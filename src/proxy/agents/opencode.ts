import { pathToFileURL } from "node:url";
import { asArray, asJsonObject } from "../../util/json.ts";
import { type Agent, type Launch, SERVER_NAME } from "./agent.ts";
import { parseJsonConfig } from "./config-files.ts";
import { NO_RETRIES, RETRIES_VARIABLE } from "./plugins.ts";
import { writePlugin } from "./write-plugin.ts";

/** opencode merges this variable's JSON over its configuration files. */
const CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT";

export const opencode: Agent = {
  executable: "opencode",
  packageName: "opencode-ai",
  bypassHint: "opencode bypasses it with --pure or --attach, and on Bedrock with signed requests.",
  managementCommands: ["auth", "providers", "mcp", "plugin", "upgrade", "uninstall", "completion"],
  buildLaunch(context): Launch {
    const { env, recallServer } = context;
    const userConfig = parseJsonConfig(env[CONFIG_VARIABLE], CONFIG_VARIABLE);
    const server = recallServer && {
      type: "local",
      command: [recallServer.command, ...recallServer.args],
      environment: recallServer.env,
    };
    const config = {
      ...userConfig,
      plugin: [...asArray(userConfig.plugin), pathToFileURL(writePlugin("registerOpencodePlugin", context))],
      mcp: { ...asJsonObject(userConfig.mcp), ...(server && { [SERVER_NAME]: server }) },
    };
    return {
      env: { [CONFIG_VARIABLE]: JSON.stringify(config), [RETRIES_VARIABLE]: env[RETRIES_VARIABLE] ?? NO_RETRIES },
    };
  },
};
