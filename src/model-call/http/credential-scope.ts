import { LRUCache } from "lru-cache";
import type { HeaderReader } from "../../providers/http/match-route.ts";
import { createRandomId } from "../../util/create-random-id.ts";

export const CREDENTIAL_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const MAX_SCOPE_LABELS = 20_000;

// `max` would allocate every slot in advance.
const labelsByScope = new LRUCache<string, string>({ maxSize: MAX_SCOPE_LABELS, sizeCalculation: () => 1 });

/** Joins a request's credentials into one string that does not depend on which header carries a key. */
export function getCredentials(url: URL, getHeader: HeaderReader): string {
  const credentials = [...CREDENTIAL_HEADERS.map(getHeader), url.searchParams.get("key")].flatMap((value) =>
    value ? value.replace(/^Bearer\s+/i, "") : [],
  );
  return [...new Set(credentials)].join("\n");
}

/** Returns the SHA-256 of a request's credentials, in hexadecimal. */
export async function computeCredentialScope(url: URL, getHeader: HeaderReader): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(getCredentials(url, getHeader)));
  return new Uint8Array(hash).toHex();
}

/** A random name for a credential's scope in this thread's events. The hash itself would confirm a guessed credential. */
export function getScopeLabel(credentialScope: string): string {
  const label = labelsByScope.get(credentialScope) ?? `credential-${createRandomId()}`;
  labelsByScope.set(credentialScope, label);
  return label;
}
