import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { findFreePort } from "./find-free-port.ts";

/** A real redis-server from PATH, on loopback, with persistence off unless `args` enable it. */
export async function startRedis(args = []) {
  const port = await findFreePort();
  let child: ReturnType<typeof spawn>;
  async function start() {
    child = spawn("redis-server", [
      "--bind",
      "127.0.0.1",
      "--port",
      `${port}`,
      "--save",
      "",
      "--dir",
      tmpdir(),
      ...args,
    ]);
    await new Promise((resolve, reject) => {
      let log = "";
      child.stdout.on("data", (data) => {
        log += data;
        if (log.includes("Ready to accept")) resolve(undefined);
      });
      child.on("error", reject).on("exit", () => reject(new Error(`redis-server exited:\n${log}`)));
    });
  }
  await start();
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    start,
    signal: (name) => child.kill(name),
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
  };
}
