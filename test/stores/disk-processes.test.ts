import { expect, test } from "vitest";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "./fixtures.ts";
import { expectWritesIntact, registerProcessTests, startWriter } from "./process-suite.ts";

registerProcessTests(createTempDirectory);

test("a full disk fails writes with a StoreError, without crashing the process or corrupting the store", async () => {
  const path = createTempDirectory();
  const writer = startWriter(path, "full", {
    writeCount: 60,
    commandPrefix: ["sh", "-c", 'ulimit -f 4000; exec "$@"', "sh"],
  });
  expect(await writer.exitCode).toBe(0);
  expect(writer.getWriteNumbers("put")).toContain(0);
  expect(writer.getOutput()).toMatch(/^StoreError \d+ .*(too large|Input\/output)/m);
  await expectWritesIntact(closeAfterTest(createDiskStore({ path })), writer);
});
