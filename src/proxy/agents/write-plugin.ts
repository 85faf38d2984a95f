import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { protocols } from "../../providers/http/protocols.ts";
import { type LaunchContext, SERVER_NAME } from "./agent.ts";
import { writePrivateFile } from "./config-files.ts";
import type { PluginConfig } from "./plugins.ts";

/** Writes a module whose default export calls `exportName` of `plugins.ts` with this run's values. Returns its path. */
export function writePlugin(
  exportName: "registerPiExtension" | "registerOpencodePlugin",
  { temporaryDirectory, signer, recallServer }: LaunchContext,
): string {
  const pathPatterns = protocols.map(({ pathPattern }) => pathPattern.source);
  const config: PluginConfig = { signer, pathPatterns, serverName: SERVER_NAME, recallServer };
  const moduleUrl = pathToFileURL(createRequire(import.meta.url).resolve("#agent-plugins"));
  const source = `import { ${exportName} } from ${JSON.stringify(moduleUrl)};
export default async (api) => ${exportName}(${JSON.stringify(config)}, api);
`;
  return writePrivateFile(temporaryDirectory, "foldback.mjs", source);
}
