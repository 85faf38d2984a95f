import { createFetch } from "foldback/fetch";

export const { url, model, stream, options } = JSON.parse(process.argv[2]);
export const apiKey = "made-up-key";
export const SYSTEM = "You are a careful coding agent.";
export const TASK = "Audit every module. Never touch the billing_ledger table.";
export const READ = {
  name: "read_file",
  description: "Reads a file.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

export const fetch = createFetch({
  ...options,
  onError(error) {
    console.error(error);
    process.exitCode = 1;
  },
});

export function readFile({ path }) {
  const lines = Array.from(
    { length: 24 },
    (_, line) => `export const value${line} = compute("${path}", ${line}); // 🧮`,
  );
  return [...lines, `// checksum of ${path}: ${Buffer.from(path).toString("hex")}`].join("\n");
}

export const runTool = (name, input, history) => (name === READ.name ? readFile(input) : fetch.recall(history, input));
