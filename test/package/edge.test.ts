import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";

const WEB_APIS = {
  TextDecoder,
  TextEncoder,
  URL,
  AbortController,
  AbortSignal,
  performance,
  console,
  setTimeout,
};

// Bundling for a browser fails on any import of a Node built-in.
const bundleEntry = (entry) =>
  build({
    entryPoints: [entry],
    bundle: true,
    platform: "browser",
    globalName: "foldback",
    write: false,
    metafile: true,
  });

test.each(["dist/index.js", "dist/integrations/fetch/index.js"])("%s imports no server or driver", async (entry) => {
  const { metafile } = await bundleEntry(entry);
  expect(Object.keys(metafile.inputs).join("\n")).not.toMatch(/lmdb|ioredis|undici|pino|commander|prom-client/);
});

test("the root entry compacts with Web APIs alone, and evaluates no text as code", async () => {
  const { outputFiles } = await bundleEntry("dist/index.js");
  const report = await runInNewContext(
    `${outputFiles[0].text}; foldback.createCompactor({ budget: 8000 }).prepare(JSON.parse(text)).then((sent) => sent.report)`,
    { ...WEB_APIS, text: readFileSync("examples/conversation.json", "utf8") },
    { contextCodeGeneration: { strings: false, wasm: false } },
  );
  expect(report.action).toBe("folded");
});
