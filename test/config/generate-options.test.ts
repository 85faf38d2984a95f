import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

test("options.schema.json and the manual's tables are up to date", () => {
  const { status, stderr } = spawnSync(process.execPath, ["scripts/generate-options.mjs", "--check"]);
  expect({ status, stderr: String(stderr) }).toEqual({ status: 0, stderr: "" });
});

test("options.schema.json has snake-case keys and value bounds", () => {
  const { properties, additionalProperties } = JSON.parse(readFileSync("options.schema.json", "utf8"));
  expect(additionalProperties).toBe(false);
  expect(properties.eviction_window).toMatchObject({ minimum: 0, maximum: 1, description: expect.any(String) });
  expect(properties.models.additionalProperties.properties.prices.properties).toHaveProperty("cache_read");
  expect(properties).toHaveProperty("$schema");
});
