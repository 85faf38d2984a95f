import { hash } from "node:crypto";
import { getCredentials } from "../model-call/http/credential-scope.ts";
import type { HeaderReader } from "../providers/http/match-route.ts";
import { asJsonObject, tryParseJson } from "../util/json.ts";

/** The access tokens of Claude, Google and GitHub Copilot logins, and any JWT. */
const ACCESS_TOKEN_PATTERN = /^(?:sk-ant-oat|ya29\.|tid=|eyJ[\w-]+\.(?<claims>[\w-]+)\.)/;
export const CHATGPT_ACCOUNT_HEADER = "chatgpt-account-id";

/** Returns what identifies a login across token refreshes, or undefined for an API key. */
function findLoginIdentity(getHeader: HeaderReader): unknown[] | undefined {
  const token = /^Bearer\s+(\S+)/i.exec(getHeader("authorization") ?? "")?.[1];
  const match = ACCESS_TOKEN_PATTERN.exec(token ?? "");
  const accountId = getHeader(CHATGPT_ACCOUNT_HEADER);
  if (!token || !(match || accountId || getHeader("anthropic-beta")?.includes("oauth-"))) return undefined;
  const claims = match?.groups?.claims;
  const { iss, sub } = asJsonObject(claims && tryParseJson(Buffer.from(claims, "base64url").toString()));
  // A JWT with no subject does not identify its owner.
  return claims && !sub && !accountId ? undefined : [iss, sub, accountId];
}

/**
 * Returns the hash of a request's credentials. `localUser` is set only when one local user sends every request: a login
 * is then identified by that user and its unverified claims, instead of by its short-lived token.
 */
export function computeScope(url: URL, getHeader: HeaderReader, localUser?: string): string {
  const identity = localUser === undefined ? undefined : findLoginIdentity(getHeader);
  // No header can contain NUL, so no credential has a login's scope.
  return hash("sha256", identity ? `\0${JSON.stringify([localUser, ...identity])}` : getCredentials(url, getHeader));
}
