// Runs `startProxy` in front of the upstream in the first argument, and prints two URLs. A request to the second returns
// the longest turn of the event loop since the previous one. CPU time excludes the turns that other processes delayed.
import { createServer } from "node:http";
import { startProxy } from "../../dist/proxy/index.js";

function readClocks() {
  const { user, system } = process.threadCpuUsage();
  return { wallMs: performance.now(), cpuMs: (user + system) / 1e3 };
}

console.log((await startProxy({ upstream: process.argv[2], summarize: false })).url);
let longest = { wallMs: 0, cpuMs: 0 };
let previous = readClocks();
setInterval(() => {
  const current = readClocks();
  for (const clock of ["wallMs", "cpuMs"]) longest[clock] = Math.max(longest[clock], current[clock] - previous[clock]);
  previous = current;
}, 1);

const server = createServer((_, response) => {
  response.end(JSON.stringify(longest));
  longest = { wallMs: 0, cpuMs: 0 };
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
