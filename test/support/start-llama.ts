import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { createTempDirectory, fetchResponse, findFreePort, spawnProcess, waitUntil } from "../proxy/support.ts";
import { resolveReferencePath } from "./reference.ts";

/** Runs llama-server on loopback until the test ends. Its model is minimal, so its responses are meaningless. */
export async function startLlama(window, extraFlags = {}) {
  const [model, port] = [join(createTempDirectory(), "tiny.gguf"), await findFreePort()];
  execFileSync(process.execPath, [resolveReferencePath("tools/tiny-model.mjs"), model]);
  const flags = { "-m": model, "-c": window, "-np": 1, "-t": 1, "--host": "127.0.0.1", "--port": port };
  spawnProcess("llama-server", [...Object.entries({ ...flags, ...extraFlags }).flat(2), "--offline"], {
    env: { HOME: createTempDirectory() },
  });
  const llama = { url: `http://127.0.0.1:${port}` };
  await waitUntil(async () => expect((await fetchResponse(llama, "/health")).status).toBe(200));
  return llama;
}
