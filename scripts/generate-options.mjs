// Writes options.schema.json and the manual's tables of options and presets.
//   node scripts/generate-options.mjs [--check]

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { toJSONSchema } from "zod/mini";
import { toSnakeCase } from "../src/config/normalize-options.ts";
import { SIZE_OPTIONS } from "../src/config/parse-token-size.ts";
import { optionsSchema } from "../src/policy/options-schema.ts";
import { presets } from "../src/policy/presets.ts";

/** The JSON Schema with snake-case keys, and without the `maximum` that zod adds to every integer. */
const schema = JSON.parse(JSON.stringify(toJSONSchema(optionsSchema, { target: "draft-7" })), (key, value) => {
  if (key === "maximum" && value === Number.MAX_SAFE_INTEGER) return undefined;
  if (key === "required") return value.map(toSnakeCase);
  if (key !== "properties") return value;
  return Object.fromEntries(Object.entries(value).map(([name, child]) => [toSnakeCase(name), child]));
});

const SIZE_KEYS = [...SIZE_OPTIONS].map(toSnakeCase);
const SIZE_STRING_SCHEMA = { type: "string", pattern: "^[0-9.,_]+[kKmM]?$" };

function allowSizeStrings(key, value) {
  if (!SIZE_KEYS.includes(key)) return value;
  const { description, ...numberSchema } = value;
  return { description, anyOf: [...(numberSchema.anyOf ?? [numberSchema]), SIZE_STRING_SCHEMA] };
}

function renderSchemaFile(path) {
  const properties = { $schema: { type: "string" }, ...schema.properties };
  const input = JSON.stringify({ title: "Foldback options", ...schema, properties }, allowSizeStrings, 2);
  const biomeArguments = ["node_modules/@biomejs/biome/bin/biome", "format", `--stdin-file-path=${path}`];
  return execFileSync(process.execPath, biomeArguments, { input, encoding: "utf8" });
}

const formatCode = (value) => `\`${value}\``;
const formatRow = (cells) => `| ${cells.join(" | ")} |`;
const formatTable = (heading, rows) =>
  [formatRow(heading), formatRow(heading.map(() => "---")), ...rows.map(formatRow)].join("\n");

function renderOptionsTable() {
  const rows = Object.keys(optionsSchema.shape).map((key) => {
    const option = schema.properties[toSnakeCase(key)];
    return [formatCode(key), option.description];
  });
  return formatTable(["Option", "Meaning"], rows);
}

function renderPresetsTable() {
  const formatSettings = (preset) =>
    Object.entries(preset).map(([key, value]) => formatCode(`${toSnakeCase(key)} = ${value}`));
  const rows = Object.entries(presets).map(([name, preset]) => [formatCode(name), formatSettings(preset).join(", ")]);
  return formatTable(["Preset", "Sets"], rows);
}

function renderOptionsPage(path) {
  const tables = { options: renderOptionsTable(), presets: renderPresetsTable() };
  return readFileSync(path, "utf8").replace(
    /(<!-- (\w+): written by [^>]+-->)[\s\S]*?(<!-- end -->)/g,
    (_, startMarker, name, endMarker) => [startMarker, tables[name], endMarker].join("\n\n"),
  );
}

for (const [path, render] of Object.entries({
  "options.schema.json": renderSchemaFile,
  "docs/reference.md": renderOptionsPage,
  "docs/migration.md": renderOptionsPage,
})) {
  if (!process.argv.includes("--check")) writeFileSync(path, render(path));
  else if (readFileSync(path, "utf8") !== render(path)) {
    console.error(`${path} is out of date. Run: node scripts/generate-options.mjs`);
    process.exitCode = 1;
  }
}
