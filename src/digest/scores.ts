import type { ToolKind } from "../harnesses/harness.ts";
import type { LineKind } from "./extract/classify-line.ts";
import type { Age, LineSource, Retention } from "./extract/digest-entry.ts";

// Every candidate for the digest is scored in one unit. Only the ratios matter; they were tuned by replaying recorded
// transcripts. A half-life is the age at which a score is halved.

interface SourceScores {
  /** The score of one token at age 0. */
  readonly tokenScore: number;
  /** The line index at which `tokenScore` is halved. */
  readonly halfLifeLines: number;
  /** The weight that an identifier gains from one occurrence. */
  readonly identifierWeight: number;
  /** The prefix of each rendered line. Prose has none. */
  readonly marker: "" | "+" | "|";
}

export const SOURCE_SCORES: Readonly<Record<LineSource, SourceScores>> = {
  finalResponse: { tokenScore: 0.09, halfLifeLines: 40, identifierWeight: 0.4, marker: "" },
  commentary: { tokenScore: 0.13, halfLifeLines: 10, identifierWeight: 0.4, marker: "" },
  human: { tokenScore: 0.05, halfLifeLines: 60, identifierWeight: 0.3, marker: "" },
  previousDigest: { tokenScore: 0.06, halfLifeLines: 10, identifierWeight: 0.2, marker: "" },
  written: { tokenScore: 0.013, halfLifeLines: 400, identifierWeight: 2.5, marker: "+" },
  proposal: { tokenScore: 0.05, halfLifeLines: 100, identifierWeight: 1, marker: "+" },
  script: { tokenScore: 0.025, halfLifeLines: 8, identifierWeight: 0.5, marker: "+" },
  arguments: { tokenScore: 0.001, halfLifeLines: 8, identifierWeight: 1, marker: "+" },
  injected: { tokenScore: 0.012, halfLifeLines: 40, identifierWeight: 0.2, marker: "|" },
  file: { tokenScore: 0.008, halfLifeLines: 800, identifierWeight: 0.25, marker: "|" },
  ruleFile: { tokenScore: 0.04, halfLifeLines: 100, identifierWeight: 0.25, marker: "|" },
  search: { tokenScore: 0.006, halfLifeLines: 20, identifierWeight: 0.45, marker: "|" },
  log: { tokenScore: 0.012, halfLifeLines: 10, identifierWeight: 0.25, marker: "|" },
  failure: { tokenScore: 0.05, halfLifeLines: 20, identifierWeight: 0.25, marker: "|" },
  report: { tokenScore: 0.035, halfLifeLines: 30, identifierWeight: 0.25, marker: "|" },
  agentReport: { tokenScore: 0.04, halfLifeLines: 40, identifierWeight: 0.25, marker: "|" },
  receipt: { tokenScore: 0, halfLifeLines: 1, identifierWeight: 0.25, marker: "|" },
};

/** Multipliers of a line's score. */
export const LINE_KIND_FACTORS: Readonly<Record<LineKind, number>> = {
  error: 5,
  errorDetail: 5,
  correction: 5,
  rule: 13,
  command: 12,
  fileStatus: 8,
  heading: 3,
  text: 2.2,
  finding: 2.2,
  record: 2,
  prose: 1.7,
  comment: 2,
  declaration: 1.2,
  literal: 1.3,
  exit: 1.2,
  checkSummary: 0.7,
  plain: 0.5,
  filler: 0.4,
  intent: 0.6,
  fileName: 0.3,
  header: 0,
  location: 0,
};

const TOOL_KIND_SCORES: Readonly<Record<ToolKind, number>> = {
  other: 1,
  update: 0.8,
  delete: 0.8,
  shell: 0.7,
  fetch: 0.6,
  skill: 0.6,
  read: 0.2,
  search: 0.05,
  plan: 0.01,
};

/** Scores of an entry's label together with its required lines. */
export const ENTRY_SCORES = {
  byToolKind: TOOL_KIND_SCORES,
  failed: 5,
  halfLifeSteps: 25,
  /** The latest run of a test or build command. Its age is the number of newer checks. */
  check: { score: 20, halfLifeChecks: 4 },
  /** The newest check. */
  essential: 60,
  /** The first sentence of the assistant's final response in a turn. */
  finalResponse: { score: 5.5, halfLifeTurns: 5 },
  /** The first and the last call made for a request. */
  boundaryCall: { score: 7, halfLifeTurns: 2 },
  /** Added to a command for each earlier run. */
  earlierRun: 12,
  /** Multiplies the score of a call that was repeated later. */
  repeatedFactor: 0.4,
  /** Multiplies the scores of the lines of a file that the user named. */
  namedFileFactor: 4,
};

/** Scores for including an identifier that the agent may need again. */
export const IDENTIFIER_SCORES = {
  /** Indexed by shape: symbol, member, file, id. */
  maxByShape: [4, 3.2, 10, 5],
  /** The weight at which half of the maximum is reached. */
  halfSaturationWeight: 0.22,
  /** The weight gained from an occurrence in a call's target or in human text. */
  targetWeight: 4,
  halfLifeSteps: 60,
  /** The weight also falls with the square of the age in tokens. */
  halfLifeTokens: 100_000,
  /** In a text with more identifiers than this, each one gains less weight. */
  dilutionCount: 8,
  /** The multiplier for an identifier in an isolated line of code, which shows how it is used. */
  isolatedLineFactor: 1.7,
  /** The maximum fraction of the entries' budget for identifier lists, so that they do not displace the lines. */
  maxListFraction: 0.16,
};

/** Scores for including a line that the agent may have to write again, as in an edit or a repeated command. */
export const REUSE_SCORES = {
  /** Each time that the agent sent the line adds `sentScore`, and `growth` is the coefficient of the quadratic term. */
  sentScore: 2.6,
  growth: 0.35,
  halfLifeSteps: 60,
  read: { score: 0.6, halfLifeSteps: 10 },
  /** The indentation level at which the score is halved. */
  halfLifeIndent: 1,
};

/** Scores for the lines around an identifier that the agent is working on. */
export const FOCUS_SCORES = {
  halfLifeSteps: 6,
  /** The fractions of a line's relevance that its neighbors get. A definition precedes its body. */
  nextLineFactor: 0.8,
  previousLineFactor: 0.5,
  /** At full relevance, a line's content score and reuse score grow by these multiples. */
  contentGain: 4,
  reuseGain: 2.5,
};

/** The largest fraction of the budget in which each kind of entry has priority, in the order of selection. */
export const RETENTION_FRACTIONS: Readonly<Record<Retention, number>> = {
  configured: 1,
  directory: 0.03,
  action: 0.7,
  possibleAction: 0.5,
  command: 0.15,
  report: 0.3,
  correction: 0.08,
};

/** The budget in which conclusions, reports and rules have priority, and the score per token that it needs to qualify. */
export const PROSE_PRIORITIES = [
  { sources: ["finalResponse", "commentary"], fraction: 0.4, maxTokens: 1000, minDensity: 0.03 },
  { sources: ["agentReport"], fraction: 0.25, maxTokens: 2000, minDensity: 0.02 },
  { sources: ["ruleFile"], fraction: 0.12, maxTokens: 1000, minDensity: 0.02 },
] as const satisfies readonly ({ sources: readonly LineSource[] } & Record<string, unknown>)[];

export const computeDecay = (age: number, halfLife: number): number => 1 / (1 + age / halfLife);

export const CONTENT_HALF_LIFE_TOKENS = 68_000;

/** These lose their value slowly: a conclusion or a report cannot be read again, and rules keep applying. */
const LASTING_SOURCES: ReadonlySet<LineSource> = new Set(["agentReport", "finalResponse", "commentary", "ruleFile"]);

/** A line's content score is nearly constant at first, and falls steeply around the half-life. */
export function computeContentDecay({ tokens }: Age, source: LineSource): number {
  return LASTING_SOURCES.has(source)
    ? computeDecay(tokens, CONTENT_HALF_LIFE_TOKENS)
    : 1 / (1 + (tokens / CONTENT_HALF_LIFE_TOKENS) ** 4);
}
