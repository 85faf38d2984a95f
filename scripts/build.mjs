// Bundles each entry of package.json, because Node loads a few chunks much faster than one file per module.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import * as pageBundles from "../src/ui/bundles.ts";

const packageJson = JSON.parse(readFileSync("package.json", "utf8"));
const outputPaths = [
  ...Object.values(packageJson.exports).flatMap((entry) => entry.default ?? []),
  ...Object.values(packageJson.imports),
  packageJson.bin.foldback,
];
// Inlined so that unused code is removed: importing all of zod takes 40 ms.
const inlinedPackages = ["zod", "image-dimensions", "jsonc-parser"];

// bundles.ts bundles src/ui when it is imported. The package contains only the resulting strings.
const inlinePageBundles = {
  name: "inline-page-bundles",
  setup({ onLoad }) {
    const contents = Object.entries(pageBundles)
      .map(([name, bundle]) => `export const ${name} = ${JSON.stringify(bundle)};`)
      .join("\n");
    onLoad({ filter: /ui[\\/]bundles\.ts$/ }, () => ({ contents }));
  },
};

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: outputPaths.map((path) => path.replace(/^(\.\/)?dist/, "src").replace(/\.js$/, ".ts")),
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  mainFields: ["module", "main"],
  target: "node26",
  plugins: [inlinePageBundles],
  external: Object.keys({
    ...packageJson.dependencies,
    ...packageJson.peerDependencies,
    ...packageJson.imports,
  }).filter((name) => !inlinedPackages.includes(name)),
});
const readLicense = (name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
};
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", [...inlinedPackages, "preact"].map(readLicense).join("\n\n"));
if (!process.argv.includes("--no-types")) {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly"], { stdio: "inherit" });
}
