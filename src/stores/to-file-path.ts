import { fileURLToPath } from "node:url";

/** Like `node:fs`, a path option accepts a `file:` URL, such as `new URL("store", import.meta.url)`. */
export const toFilePath = (path: string | URL): string => (path instanceof URL ? fileURLToPath(path) : path);
