import { estimateTokens } from "../../tokens/estimate-tokens.ts";
import type { TokenCounter } from "../../tokens/measure-media.ts";
import type { ImageDimensions } from "../../tokens/parse-image-dimensions.ts";
import { OLDER_CLAUDE_PATTERN } from "./token-scale.ts";

/** Returns an image's token count. `detail` is the request's resolution setting, in lower case. */
type ImageFormula = (pixels: ImageDimensions, detail: string) => number;

function scaleDown({ width, height }: ImageDimensions, factor: number): ImageDimensions {
  return factor < 1 ? { width: Math.ceil(width * factor), height: Math.ceil(height * factor) } : { width, height };
}

const fitToMaxSide = (pixels: ImageDimensions, sideLength: number): ImageDimensions =>
  scaleDown(pixels, sideLength / Math.max(pixels.width, pixels.height));
const countTiles = ({ width, height }: ImageDimensions, sideLength: number): number =>
  Math.ceil(width / sideLength) * Math.ceil(height / sideLength);

function createClaudeFormula(maxSide: number, maxPatchCount: number): ImageFormula {
  return (pixels) => Math.min(countTiles(fitToMaxSide(pixels, maxSide), 28), maxPatchCount);
}

function createTileFormula(baseTokens: number, tokensPerTile: number): ImageFormula {
  return (pixels, detail) => {
    const fitted = fitToMaxSide(pixels, 2048);
    const scaled = scaleDown(fitted, 768 / Math.min(fitted.width, fitted.height));
    return detail === "low" ? baseTokens : baseTokens + tokensPerTile * countTiles(scaled, 512);
  };
}

function createPatchFormula(maxPatchCount: number, multiplier: number): ImageFormula {
  return (pixels) => Math.ceil(multiplier * Math.min(countTiles(pixels, 32), maxPatchCount));
}

/** The newest OpenAI models do not downscale an image unless `detail` is `low` or `high`. */
const countFullSizePatchTokens: ImageFormula = (pixels, detail) =>
  createPatchFormula(detail === "low" ? 256 : detail === "high" ? 2_500 : 30_000, 1.2)(pixels, detail);

const countGeminiTileTokens: ImageFormula = (pixels) => 258 * countTiles(fitToMaxSide(pixels, 3072), 768);

const countGeminiDetailTokens: ImageFormula = (_, detail) =>
  detail.includes("ultra") ? 2_240 : detail.endsWith("low") ? 280 : detail.endsWith("medium") ? 560 : 1_120;

/** The first match applies. */
const IMAGE_FORMULAS: readonly (readonly [RegExp, ImageFormula])[] = [
  [OLDER_CLAUDE_PATTERN, createClaudeFormula(1_568, 1_600)],
  [/claude/i, createClaudeFormula(2_576, 4_784)],
  [/gemini-[12]/i, countGeminiTileTokens],
  [/gemini/i, countGeminiDetailTokens],
  [/gpt-(?:4\.1|5[\d.]*)-nano/i, createPatchFormula(1_536, 2.46)],
  [/gpt-(?:4\.1|5[\d.]*)-mini/i, createPatchFormula(1_536, 1.62)],
  [/\bo4-mini/i, createPatchFormula(1_536, 1.72)],
  [/gpt-(?:4|5(?!\.[2-9]))|\bo[13]\b/i, createTileFormula(85, 170)],
  [/gpt-5\.[23]/i, createPatchFormula(1_536, 1.2)],
  [/gpt-[5-9]/i, countFullSizePatchTokens],
];

/** Most open vision models use one token per patch of 28 or 32 pixels square. */
const DEFAULT_FORMULA = createClaudeFormula(2_576, 4_784);
/** Assumed for an image that is only referenced, or whose header cannot be parsed. */
const DEFAULT_IMAGE_SIZE: ImageDimensions = { width: 1_920, height: 1_080 };

function countImageTokens(model: string, pixels = DEFAULT_IMAGE_SIZE, detail = ""): number {
  const formula = IMAGE_FORMULAS.find(([pattern]) => pattern.test(model))?.[1] ?? DEFAULT_FORMULA;
  return formula(pixels, detail.toLowerCase());
}

const LETTER_PAGE_SIZE = { width: 1_000, height: 1_294 };

/** Providers bill both the text and the image of a page. The text is not extracted, so a full page is assumed. */
function getTokensPerPage(model: string): number {
  if (/gemini-[12]/i.test(model)) return 258;
  if (/gemini/i.test(model)) return 560 + 700;
  return (/claude/i.test(model) ? 1_500 : 700) + countImageTokens(model, LETTER_PAGE_SIZE);
}

function getTokensPerSecond(kind: "audio" | "video", model: string): number {
  return kind === "video" ? 300 : /gpt/i.test(model) ? 10 : 32;
}

/** Counts text with `countTokens`, and media as the provider of `model` bills it. */
export function createTokenCounter({
  model = "",
  countTokens = estimateTokens,
}: {
  readonly model?: string;
  readonly countTokens?: (text: string) => number;
}): TokenCounter {
  return {
    countTokens,
    countImageTokens: (pixels, detail) => countImageTokens(model, pixels, detail),
    getTokensPerPage: () => getTokensPerPage(model),
    getTokensPerSecond: (kind) => getTokensPerSecond(kind, model),
  };
}
