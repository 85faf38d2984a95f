import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";
import { createTempDirectory } from "./support.ts";

/** The process namespace ends every descendant when the test ends the first process. */
const UNSHARE_COMMAND = [
  ...["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"],
  ...["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"],
];

/** Wraps `command` so that it has only loopback, where it can reach `serverUrl`. Needs unprivileged namespaces. */
export async function isolateNetwork(command, serverUrl) {
  const { status, error, stderr } = spawnSync(UNSHARE_COMMAND[0], [...UNSHARE_COMMAND.slice(1), "true"]);
  if (status !== 0) {
    throw new Error(`This test requires unshare, iproute2 and permission to create namespaces: ${error ?? stderr}`);
  }
  const [{ port }, socketPath] = [new URL(serverUrl), join(createTempDirectory(), "socket")];
  const server = createServer((client) => pipeline(client, connect(Number(port), "127.0.0.1"), client, () => {}));
  await once(server.listen(socketPath), "listening");
  onTestFinished(() => void server.close());
  const forwarderPath = join(import.meta.dirname, "forward-socket.mjs");
  return [...UNSHARE_COMMAND, process.execPath, forwarderPath, port, socketPath, ...command];
}
