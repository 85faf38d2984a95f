import { existsSync } from "node:fs";
import { resolveProjectPath } from "../support/project.mjs";

const defineFoldbackSubject = (name, settings) => ({ name, adapter: "foldback", settings });
const defineSummarizingPeer = (name, adapter, settings) => ({ name, adapter, settings, isSummarizingPeer: true });

/** Foldback with its default options, for a caller that keeps its full history and for one that replaces it. */
export const DEFAULT_FOLDBACK_SUBJECTS = [
  defineFoldbackSubject("Foldback, full history", {}),
  defineFoldbackSubject("Foldback, history replaced", { replacesHistory: true }),
];

const SUBJECTS = [
  ...DEFAULT_FOLDBACK_SUBJECTS,
  defineFoldbackSubject("Foldback with a summariser", { replacesHistory: true, withSummary: true }),
  defineFoldbackSubject("Foldback at a third of the window", { replacesHistory: true, windowFraction: 1 / 3 }),
  defineSummarizingPeer("LangChain, default", "langchain", {}),
  defineSummarizingPeer("LangChain, tuned", "langchain", {
    keep: { fraction: 0.3 },
    trimTokensToSummarize: Number.MAX_SAFE_INTEGER,
  }),
  defineSummarizingPeer("deepagents", "deepagents"),
  { name: "AI SDK, `pruneMessages`", adapter: "ai-sdk", settings: { recipe: "pruneHistory" } },
  defineSummarizingPeer("AI SDK, summary recipe", "ai-sdk", { recipe: "summarizeHistory" }),
  defineSummarizingPeer("pi", "pi"),
  defineSummarizingPeer("Strands", "strands"),
];

export function selectSubjects(rowPattern) {
  const subjects = SUBJECTS.filter(({ name }) => name.match(rowPattern));
  if (subjects.length === 0) throw new Error(`No compactor matches --rows ${rowPattern}.`);
  if (subjects.some(({ adapter }) => adapter !== "foldback") && !existsSync(resolveProjectPath("bench/node_modules")))
    throw new Error("The peers are not installed. Run: npm ci --ignore-scripts --prefix bench");
  return subjects;
}
