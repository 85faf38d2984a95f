/** Claude up to 4.6. Later models produce more tokens for the same text, and accept larger images. */
export const OLDER_CLAUDE_PATTERN = /claude-(?:v?[23]|instant|[a-z]+-4(?![-.][7-9](?!\d)))/i;

/** The first match applies. */
const SCALES: readonly (readonly [RegExp, number])[] = [
  [OLDER_CLAUDE_PATTERN, 1.25],
  [/claude/i, 1.65],
  [/gemini|gemma/i, 1.15],
];

/** The estimated ratio of `model` tokens to o200k tokens, used until the provider reports usage. */
export function getPriorTokenScale(model = ""): number {
  return SCALES.find(([pattern]) => pattern.test(model))?.[1] ?? 1;
}
