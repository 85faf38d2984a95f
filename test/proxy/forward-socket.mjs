// Usage: node forward-socket.mjs PORT SOCKET_PATH PROGRAM ARGS...
// Runs PROGRAM in a network namespace whose loopback PORT leads to a Unix socket outside of it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [port, socketPath, program, ...args] = process.argv.slice(2);
const server = createServer((client) => pipeline(client, connect(socketPath), client, () => {}));
await once(server.listen(Number(port), "127.0.0.1"), "listening");
const [exitCode] = await once(spawn(program, args, { stdio: "inherit" }), "exit");
process.exit(exitCode ?? 1);
