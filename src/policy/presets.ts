import type { PolicyOptions } from "./options-schema.ts";

/** The defaults of Forge, of agent-works' `CompressionConfig` and of wcode-harness's `CompactionPolicy`. */
export const presets = {
  forge: {
    tokenThreshold: 100_000,
    tokenThresholdPercentage: 0.7,
    messageThreshold: 200,
    onTurnEnd: false,
    retentionWindow: 6,
    evictionWindow: 0.2,
    maxTokens: 2_000,
  },
  compression: {
    enabled: true,
    triggerTokens: 256_000,
    retentionWindow: 16,
    maxSummaryChars: 10_240,
    maxTranscriptChars: 20_480,
  },
  headroom: {
    minRemaining: 16_384,
    keepRecentTokens: 20_000,
    keepRecentTurns: 2,
  },
} as const satisfies Record<NonNullable<PolicyOptions["preset"]>, PolicyOptions>;
