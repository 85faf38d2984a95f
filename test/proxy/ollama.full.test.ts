import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { buildOllamaBody } from "../providers/ollama-fixtures.ts";
import { resolveReferencePath } from "../support/reference.ts";
import { createTempDirectory, fetchResponse, findFreePort, spawnProcess, spawnProxy, waitUntil } from "./support.ts";
import { writeFiles } from "./write-files.ts";

const WINDOW = 4_096;
const TEMPLATE = "{{ .Tools }}{{ range .Messages }}<{{ .Role }}>{{ .Content }}{{ .ToolCalls }}{{ end }}<assistant>";

/** Runs Ollama on loopback until the test ends, with a minimal model whose responses are meaningless. */
async function startOllama() {
  const [home, port] = [createTempDirectory(), await findFreePort()];
  const env = { PATH: process.env.PATH, HOME: home, OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1" };
  const server = spawnProcess("ollama", ["serve"], { env });
  const url = `http://${env.OLLAMA_HOST}`;
  execFileSync(process.execPath, [resolveReferencePath("tools/tiny-model.mjs"), join(home, "tiny.gguf")]);
  writeFiles(home, { Modelfile: `FROM ./tiny.gguf\nPARAMETER num_thread 1\nTEMPLATE """${TEMPLATE}"""` });
  await waitUntil(async () => expect((await fetchResponse({ url }, "/api/version")).status).toBe(200));
  execFileSync("ollama", ["create", "tiny"], { cwd: home, env, stdio: "pipe" });
  // After SIGKILL, Ollama would leave its model's process running.
  return { url, [Symbol.asyncDispose]: () => server.kill("SIGTERM") };
}

it("keeps a tool loop without call ids inside num_ctx on a real Ollama, with no option set", async () => {
  await using ollama = await startOllama();
  const proxy = await spawnProxy("--upstream", ollama.url);
  let foldCount = 0;
  for (let stepCount = 0; stepCount < 24; stepCount++) {
    // Without truncation, Ollama rejects a request that does not fit.
    const fields = { stream: stepCount % 2 === 0, truncate: false, options: { num_ctx: WINDOW, num_predict: 2 } };
    const { status, headers, text } = await fetchResponse(proxy, "/api/chat", {
      body: buildOllamaBody(stepCount, { model: "tiny", ...fields }),
    });
    expect(status, text).toBe(200);
    const inputTokenCount = JSON.parse(text.trim().split("\n").at(-1)).prompt_eval_count;
    expect(inputTokenCount).toBeLessThan(WINDOW);
    if (headers["x-foldback-action"] === "folded") foldCount++;
    // The first responses calibrate the estimate to this model's tokenizer.
    if (stepCount > 4) expect(headers["x-foldback-tokens-after"] / inputTokenCount).toBeCloseTo(1, 0);
  }
  expect(foldCount).toBeGreaterThanOrEqual(3);
  expect(proxy.output.stderr).not.toMatch(/"event":"(?:retry|truncation|compaction-failed)"/);
});
