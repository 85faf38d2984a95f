import { hashStrings } from "./hash-strings.ts";

/** Unique, but not a secret. `crypto.randomUUID` is missing outside secure contexts and on some edge runtimes. */
export function createRandomId(): string {
  return hashStrings([Date.now(), Math.random(), Math.random()].map(String));
}
