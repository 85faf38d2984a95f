import { mkdtempDisposableSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = mkdtempDisposableSync(join(tmpdir(), "foldback-bench-"));
process.on("exit", () => root.remove());

/** Creates a directory that is removed when this process exits. */
export const createTemporaryDirectory = () => mkdtempSync(join(root.path, "tmp-"));
