import { onTestFinished } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { startProvider } from "../support/provider/index.ts";

export const RULE = "Never touch the vendor directory.";
export const SUMMARY_TEXT = "Goal: read every module.";
export const BUDGET = 16_000;

export const readFile = ({ path }) =>
  Array.from({ length: 12 }, (_, line) => `${path} line ${line}: the quick brown fox jumps over the lazy dog`).join(
    "\n",
  );

/** The model reads `steps` files, makes `finalCalls`, and ends by repeating the last result. */
export function createReplyScript(steps, finalCalls = []) {
  const progress = new Map();
  return ({ raw, isSummary, lastText }) => {
    if (isSummary) return { text: SUMMARY_TEXT };
    const [project] = /project-\w+/.exec(raw);
    const step = progress.get(project) ?? 0;
    progress.set(project, step + 1);
    const call =
      step < steps ? { name: "read", input: { path: `${project}/module${step}.ts` } } : finalCalls[step - steps];
    return call ? { calls: [call] } : { text: `Done. ${lastText}` };
  };
}

export async function startDriver(driver, { options = {}, ...providerOptions }) {
  const provider = await startProvider(providerOptions);
  const events = [];
  const compactor = createCompactor({ budget: BUDGET, onEvent: (event) => events.push(event), ...options });
  onTestFinished(() => compactor.idle().then(provider.close));
  const run = driver({ url: provider.url, options: { compactor }, readFile });
  const getRequests = (isSummary) => provider.requests.filter((request) => request.isSummary === isSummary);
  return { provider, compactor, events, getRequests, run };
}
