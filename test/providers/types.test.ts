import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("prepare accepts and returns the SDKs' request types without a cast, and their unions are classified", () => {
  const flags =
    "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext --allowImportingTsExtensions --types node";
  const tsc = [
    "node_modules/typescript/bin/tsc",
    ...flags.split(" "),
    "test/providers/sdk-types.ts",
    "test/providers/sdk-unions.ts",
  ];
  const { status, stdout } = spawnSync(process.execPath, tsc, { encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
}, 180_000);
