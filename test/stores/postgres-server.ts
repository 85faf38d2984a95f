import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findFreePort } from "./find-free-port.ts";

const POSTGRES_PASSWORD = "p@ss/word";

/** Postgres and PgBouncer refuse to run as root, so root runs them as `nobody`. */
function createServerDirectory() {
  const getId = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  const account = process.getuid?.() === 0 ? { uid: getId("-u"), gid: getId("-g") } : undefined;
  const directory = mkdtempSync(join(tmpdir(), "foldback-postgres-"));
  if (account) chownSync(directory, account.uid, account.gid);
  return { directory, spawnOptions: { ...account, cwd: directory, env: { PATH: process.env.PATH, LC_ALL: "C" } } };
}

async function spawnServer([program, ...args], spawnOptions, readyText) {
  const child = spawn(program, args, { ...spawnOptions, stdio: ["ignore", "ignore", "pipe"] });
  // "close" follows the exit of every backend, because they share the server's stderr.
  const closed = new Promise((resolve) => child.on("close", resolve));
  await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (data) => {
      log = (log + data).slice(-4000);
      if (log.includes(readyText)) resolve(undefined);
    });
    child.on("error", reject).on("exit", () => reject(new Error(`${program} exited:\n${log}`)));
  });
  return { child, closed };
}

const buildUrl = (port) => `postgres://foldback:${encodeURIComponent(POSTGRES_PASSWORD)}@127.0.0.1:${port}/postgres`;

/** A new cluster on loopback, with `initdb` and `postgres` from PATH. */
export async function startPostgres() {
  const { directory, spawnOptions } = createServerDirectory();
  const port = await findFreePort();
  writeFileSync(join(directory, "password"), POSTGRES_PASSWORD);
  const initdbArgs = [
    "-D",
    "data",
    "-U",
    "foldback",
    "-A",
    "scram-sha-256",
    "--pwfile",
    "password",
    "-E",
    "UTF8",
    "-N",
  ];
  // A killed server cannot remove its dynamic shared memory, so that is kept in `directory`.
  const settings = ["unix_socket_directories=", "dynamic_shared_memory_type=mmap"].flatMap((setting) => [
    "-c",
    setting,
  ]);
  const command = ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", `${port}`, ...settings];
  let server: Awaited<ReturnType<typeof spawnServer>> | undefined;

  async function start() {
    server = await spawnServer(command, spawnOptions, "ready to accept connections");
  }

  /** Signals the server, and then each of its backends. */
  function signal(name) {
    const pid = server?.child.pid;
    if (!server?.child.kill("SIGSTOP")) return;
    const backendIds = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    for (const id of [pid, ...backendIds.map(Number)]) {
      try {
        process.kill(id, name);
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    }
  }

  async function stop() {
    signal("SIGCONT");
    server?.child.kill("SIGQUIT");
    await server?.closed;
    rmSync(directory, { recursive: true, force: true });
  }

  try {
    await promisify(execFile)("initdb", initdbArgs, spawnOptions);
    await start();
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    port,
    url: buildUrl(port),
    start,
    signal,
    stop,
    /** A crash: the next `start` recovers from the write-ahead log. */
    async kill() {
      signal("SIGKILL");
      await server?.closed;
    },
  };
}

/** PgBouncer from PATH in transaction mode. It has two server connections, and resets one after each transaction. */
export async function startPgBouncer(postgresPort) {
  const { directory, spawnOptions } = createServerDirectory();
  const port = await findFreePort();
  const settings = [
    "[databases]",
    `* = host=127.0.0.1 port=${postgresPort}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = scram-sha-256",
    "auth_file = users.txt",
    "pool_mode = transaction",
    "default_pool_size = 2",
    "server_reset_query_always = 1",
  ];
  writeFileSync(join(directory, "pgbouncer.ini"), `${settings.join("\n")}\n`);
  writeFileSync(join(directory, "users.txt"), `"foldback" "${POSTGRES_PASSWORD}"\n`);
  const { child } = await spawnServer(["pgbouncer", "pgbouncer.ini"], spawnOptions, "process up");
  return {
    url: buildUrl(port),
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
