import { imageDimensionsFromData } from "image-dimensions";
import type { MediaPayload } from "./create-media-payload.ts";

export interface ImageDimensions {
  readonly width: number;
  readonly height: number;
}

/** Tries increasing prefix lengths, because a JPEG's dimensions follow its thumbnail and color profile. */
export function parseImageDimensions(payload: MediaPayload): ImageDimensions | undefined {
  for (const byteCount of [768, 96_000, 1_500_000]) {
    const dimensions = imageDimensionsFromData(payload.readPrefix(byteCount));
    if (dimensions) return dimensions.width > 0 && dimensions.height > 0 ? dimensions : undefined;
  }
  return undefined;
}
