import { HttpError } from "./http-error.ts";

const MAX_DEPTH = 256;
/** A container takes 2 bytes of JSON and about 60 of heap, so a body within the size limit could exhaust memory. */
const MAX_CONTAINERS = 10_000_000;

const createTooDeepError = (limit: string): HttpError =>
  new HttpError(400, "request_too_deep", `the request body has more than ${limit}.`);

export function checkJsonLimits(depth: number, containerCount: number): void {
  if (depth > MAX_DEPTH) throw createTooDeepError(`${MAX_DEPTH} levels of nesting`);
  if (containerCount > MAX_CONTAINERS) throw createTooDeepError(`${MAX_CONTAINERS} arrays and objects`);
}
