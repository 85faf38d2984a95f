import { fileURLToPath } from "node:url";

export const resolveProjectPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const CLI_PATH = resolveProjectPath("dist/cli/main.js");
