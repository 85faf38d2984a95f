import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";

const pages = [
  "README.md",
  "CHANGELOG.md",
  "bench/README.md",
  ...readdirSync("docs").flatMap((file) => (file.endsWith(".md") ? `docs/${file}` : [])),
];
const readWithoutCodeBlocks = (page) => readFileSync(page, "utf8").replace(/^(`{3,})[\s\S]*?^\1$/gm, "");

test("every TypeScript snippet and example compiles against the built package", () => {
  // Inside the package, so that "foldback" resolves to it.
  const directory = ".cache/snippets";
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  for (const page of pages) {
    for (const [index, [, code]] of [...readFileSync(page, "utf8").matchAll(/^```ts\n([\s\S]*?)^```$/gm)].entries()) {
      writeFileSync(join(directory, `${basename(page, ".md")}-${index + 1}.ts`), `${code}export {};\n`);
    }
  }
  expect(readdirSync(directory).length).toBeGreaterThan(10);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "esnext",
    skipLibCheck: true,
    types: ["node"],
  };
  writeFileSync(
    join(directory, "tsconfig.json"),
    JSON.stringify({ compilerOptions, include: ["*.ts", "../../examples/*.ts"] }),
  );
  const { stdout, status } = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", directory], {
    encoding: "utf8",
  });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
}, 180_000);

test.each(pages)("the links in %s resolve", (page) => {
  const listAnchors = (file) =>
    [...readWithoutCodeBlocks(file).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...readWithoutCodeBlocks(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(
    ([, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(file) || (anchor && !listAnchors(file).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});
