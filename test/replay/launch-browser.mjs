import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Launches the `chromium` executable on PATH. */
export function launchBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath });
}
