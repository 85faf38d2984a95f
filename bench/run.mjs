// The entry point of all benchmarks. The pages of `PAGE_PATHS` describe the method.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Argument, InvalidArgumentError, Option, program } from "commander";
import { describeMachine, replaceSection } from "./support/markdown.mjs";
import { resolveProjectPath } from "./support/project.mjs";

const PAGE_PATHS = ["docs/benchmarks.md", "bench/README.md"];
const PARTS = {
  peers: { module: "./peers/index.mjs", directoryFlag: "transcripts" },
  dialogue: { module: "./peers/dialogue.mjs", directoryFlag: "dialogues" },
  chat: { module: "./peers/chat.mjs", directoryFlag: "chats" },
  scaling: { module: "./scaling/index.mjs" },
  folds: { module: "./folds/index.mjs" },
  stalls: { module: "./stalls/index.mjs" },
  shapes: { module: "./shapes/index.mjs" },
  logs: { module: "./logs/index.mjs" },
  recall: { module: "./recall.mjs", directoryFlag: "transcripts" },
  cost: { module: "./cost.mjs", directoryFlag: "transcripts" },
  stores: { module: "./stores.mjs" },
  proxy: { module: "./proxy/index.mjs" },
  pages: { module: "./pages.mjs" },
};

function parseIntegerList(list) {
  if (!/^[1-9]\d*(?:,[1-9]\d*)*$/.test(list))
    throw new InvalidArgumentError("Expected comma-separated positive integers.");
  return list
    .split(",")
    .map(Number)
    .sort((a, b) => a - b);
}

function writeSection(name, markdown) {
  const paths = PAGE_PATHS.map((path) => resolveProjectPath(path));
  const path = paths.find((candidate) => readFileSync(candidate, "utf8").includes(`<!-- ${name} -->`)) ?? paths[0];
  writeFileSync(path, replaceSection(readFileSync(path, "utf8"), name, markdown));
}

async function runParts(requestedParts, flags) {
  if (!existsSync(resolveProjectPath("dist"))) throw new Error("Build the project first: npm run build");
  const parts = requestedParts.length > 0 ? requestedParts : Object.keys(PARTS);
  for (const part of parts) {
    const { directoryFlag } = PARTS[part];
    if (directoryFlag && !flags[directoryFlag])
      throw new Error(`Pass --${directoryFlag} DIRECTORY for ${part}, or select other parts.`);
  }
  const options = {
    namePattern: flags.only,
    rowPattern: flags.rows,
    windows: flags.windows,
    messageCounts: flags.sizes,
    scale: flags.scale,
    skipsVariants: flags.quick,
    conversationCounts: flags.conversations,
  };
  for (const part of parts) {
    const { module, directoryFlag } = PARTS[part];
    const { runBenchmark } = await import(module);
    const blocks = await runBenchmark({ ...options, transcriptDirectory: flags[directoryFlag] });
    console.log(`## ${part}\n\n${blocks.map((block) => block.detail ?? block).join("\n\n")}\n`);
    if (flags.write) writeSection(part, blocks.filter(({ detail }) => !detail).join("\n\n"));
  }
  console.log(describeMachine());
  if (flags.write) writeSection("machine", describeMachine());
}

await program
  .name("node bench/run.mjs")
  .description("Measure the built package and print Markdown tables.")
  .addArgument(new Argument("[parts...]", "the benchmarks to run; all by default").choices(Object.keys(PARTS)))
  .option("--transcripts <directory>", "request bodies or agent logs, for peers, recall and cost")
  .option("--dialogues <directory>", "short conversations with tools, for dialogue")
  .option("--chats <directory>", "files of { messages, questions: [{ question, evidence: [quote] }] }, for chat")
  .option("--only <pattern>", "only the transcripts whose names match")
  .option("--rows <pattern>", "only the rows whose names match")
  .option("--windows <list>", "window sizes for peers, in tokens", parseIntegerList, [32_000, 100_000])
  .option(
    "--sizes <list>",
    "conversation lengths for scaling and folds, in messages",
    parseIntegerList,
    [2_000, 20_000],
  )
  .option("--quick", "skip the rows of scaling that are variants of another row")
  .option("--scale <factor>", "multiplies the input sizes of stalls, shapes and logs", Number, 1)
  .option(
    "--conversations <list>",
    "conversation counts at which proxy memory is sampled",
    parseIntegerList,
    [1_000, 3_000],
  )
  .addOption(
    new Option("--write", `also replace the tables in ${PAGE_PATHS.join(" and ")}`).conflicts([
      "only",
      "rows",
      "scale",
    ]),
  )
  .action((parts, flags) => runParts(parts, flags).catch(({ message }) => program.error(message)))
  .parseAsync();
