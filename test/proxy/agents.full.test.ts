import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parseDigestTag } from "../../src/messages/digest-tag.ts";
import { isRecallTool } from "../../src/messages/recall-tool-name.ts";
import { listDescendants } from "../support/provider/validation.ts";
import { AGENTS } from "./agent-fixtures.ts";
import { isolateNetwork } from "./isolate-network.ts";
import { CLI, createTempDirectory, RULE, spawnProcess, startMockProvider } from "./support.ts";
import { writeFiles } from "./write-files.ts";

const STEP_COUNT = 40;
const BUDGET = 36_000;
const TASK = "Weigh every part, and report the heaviest row.";
const FOLDED_LINE = "row 117 of part 3 weighs 210 grams";
const USER_SERVER = { command: process.execPath, args: [join(import.meta.dirname, "own-mcp-server.mjs")] };

const listStrings = (value) => listDescendants(value).filter((part) => typeof part === "string");
const findDigest = ({ body }) => listStrings(body).find(parseDigestTag);
const hasRecallTool = ({ body }) => listStrings(body.tools ?? []).some(isRecallTool);

function buildPartFile(_, part) {
  const buildRow = (_, index) => `row ${index} of part ${part} weighs ${part * 31 + index} grams`;
  return [`part${part}.txt`, Array.from({ length: 250 }, buildRow).join("\n")];
}

/** Calls the tool that the digest names, with words alone. Codex groups a server's tools under a namespace. */
function buildRecallCall(request) {
  const name = /Call (\S+) with/.exec(findDigest(request))?.[1];
  const namespace = request.body.tools.find(({ tools }) => tools?.some((tool) => tool.name === name))?.name;
  return { name, namespace, input: { query: '"row 117 of part 3 weighs"' } };
}

it.each(Object.keys(AGENTS))("%s runs through `foldback run` alone, and recalls a folded line", async (name) => {
  const { rulesFile, buildReadCall, configureAgent, expectedEncoding } = AGENTS[name];
  const [home, project, temporaryRoot] = [createTempDirectory(), createTempDirectory(), createTempDirectory()];
  writeFiles(project, { ...Object.fromEntries(Array.from({ length: STEP_COUNT }, buildPartFile)), [rulesFile]: RULE });
  mkdirSync(join(project, ".git"));
  const agentRequests = [];
  const gateway = await startMockProvider({
    window: BUDGET * 1.25,
    reply(request) {
      if (request.isSummary || !hasRecallTool(request)) return { text: "Notes on the parts." };
      const step = agentRequests.push(request) - 1;
      if (step > STEP_COUNT) return { text: "All parts are read." };
      return {
        calls: [step < STEP_COUNT ? buildReadCall(join(project, `part${step}.txt`)) : buildRecallCall(request)],
      };
    },
  });
  const setup = configureAgent({ gatewayUrl: `${gateway.url}/gateway`, userServer: USER_SERVER, task: TASK });
  writeFiles(home, setup.files);
  const configPaths = Object.keys(setup.files).filter((path) => !setup.stateFiles?.includes(path));
  const readConfigFiles = () => configPaths.map((path) => readFileSync(join(home, path), "utf8"));
  const expectedConfigFiles = readConfigFiles();

  const command = [process.execPath, CLI, "run", "--budget", `${BUDGET}`, "--", ...setup.command];
  const [program, ...args] = await isolateNetwork(command, gateway.url);
  const run = spawnProcess(program, args, { cwd: project, env: { ...setup.env, HOME: home, TMPDIR: temporaryRoot } });

  expect(await run.exited, run.output.stderr.slice(-2_000)).toBe(0);
  expect(gateway.rejections).toEqual([]);
  expect(run.output.stdout).toContain("All parts are read.");
  expect(Number(/foldback: saved .* with (\d+) folds/.exec(run.output.stderr)?.[1])).toBeGreaterThanOrEqual(3);
  for (const { url, raw } of agentRequests) {
    expect([url.pathname.split("/")[1], raw.includes(RULE), raw.includes(TASK)]).toEqual(["gateway", true, true]);
  }
  expect(agentRequests[0].headers["content-encoding"]).toBe(expectedEncoding);
  const [beforeRecall, afterRecall] = agentRequests.slice(-2);
  expect(findDigest(beforeRecall)).not.toMatch(new RegExp(`\\(earlier\\).*${RegExp.escape(TASK)}`));
  expect(beforeRecall.raw).not.toContain(FOLDED_LINE);
  expect(afterRecall.raw).toContain(FOLDED_LINE);
  expect(agentRequests.some(({ raw }) => raw.includes("list_tickets"))).toBe(true);
  expect(readConfigFiles()).toEqual(expectedConfigFiles);
  expect(readdirSync(temporaryRoot).filter((entry) => entry.startsWith("foldback"))).toEqual([]);
});
