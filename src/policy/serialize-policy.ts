import type { Policy } from "./resolve-policy.ts";
import { getCacheKey } from "./strategies.ts";

/** Whether each option changes what a checkpoint contains. Renaming one that does makes stored checkpoints unreachable. */
const AFFECTS_CHECKPOINTS: Readonly<Record<keyof Policy, boolean>> = {
  budget: true,
  preset: true,
  window: true,
  replyTokens: true,
  tokenThreshold: true,
  tokenThresholdPercentage: true,
  triggerTokens: true,
  minRemaining: true,
  turnThreshold: true,
  messageThreshold: true,
  onTurnEnd: true,
  retentionWindow: true,
  keepRecentTokens: true,
  keepRecentTurns: true,
  evictionWindow: true,
  strategy: true,
  carryReasoning: true,
  template: true,
  workingDirectory: true,
  tools: true,
  retainTools: true,
  dropTools: true,
  persistentTags: true,
  ephemeralTags: true,
  redactSecrets: false,
  retrievalTokens: true,
  embeddingUrl: false,
  embeddingModel: false,
  embeddingKeyVariable: false,
  maxTokens: true,
  maxSummaryChars: true,
  summaryPrompt: true,
  summarize: true,
  enabled: false,
  models: false,
  model: false,
  maxTranscriptChars: false,
  summaryUrl: false,
  summaryApi: false,
  summaryKeyVariable: false,
  summaryWindow: false,
  summaryTimeoutMs: false,
  waitForSummary: false,
};

/** Equal for two policies that may share checkpoints. */
export function serializePolicy(policy: Policy): string {
  const values = Object.entries({ ...policy, strategy: policy.strategy && getCacheKey(policy.strategy) });
  const relevant = values.filter(([name, value]) => AFFECTS_CHECKPOINTS[name as keyof Policy] && value !== undefined);
  return JSON.stringify(relevant.sort());
}
