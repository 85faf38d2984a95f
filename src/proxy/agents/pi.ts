import type { Agent, Launch } from "./agent.ts";
import { appendFlags } from "./arguments.ts";
import { writePlugin } from "./write-plugin.ts";

export const pi: Agent = {
  executable: "pi",
  packageName: "@earendil-works/pi-coding-agent",
  bypassHint: "pi bypasses it on Bedrock, and for an API that Foldback does not support.",
  managementCommands: ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"],
  buildLaunch(context): Launch {
    return { args: appendFlags(context.args, ["--extension", writePlugin("registerPiExtension", context)]) };
  },
};
