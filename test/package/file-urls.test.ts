import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { loadOptions } from "../../src/config/index.ts";
import { readConversation } from "../../src/logs/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { createTempDirectory } from "../stores/fixtures.ts";

test("a config file, a conversation and a disk store accept a file URL", async () => {
  const directory = createTempDirectory();
  const buildUrl = (name) => pathToFileURL(join(directory, name));
  const messages = [{ role: "user", content: "Hello." }];
  writeFileSync(buildUrl("my options.yaml"), "budget: 8k");
  writeFileSync(buildUrl("my chat.json"), JSON.stringify(messages));
  expect(await loadOptions({ file: buildUrl("my options.yaml"), env: {} })).toEqual({ budget: 8000 });
  expect((await readConversation(buildUrl("my chat.json"))).request).toEqual(messages);
  await createDiskStore({ path: buildUrl("my store") }).close();
  expect(readdirSync(directory)).toContain("my store");
});
