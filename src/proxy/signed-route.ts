// Under `foldback run`, a base URL from the agent's own configuration is reached at /SIGNATURE/ENCODED_BASE_URL.
import { createHmac, timingSafeEqual } from "node:crypto";

export interface RouteSigner {
  readonly proxyUrl: string;
  /** Undefined when the proxy has one upstream for every request. */
  readonly secret: string | undefined;
}

const SIGNED_PREFIX_PATTERN = /^\/([\da-f]{32})\/([^/]+)/;

const computeSignature = (secret: string, baseUrl: string): string =>
  createHmac("sha256", secret).update(baseUrl).digest("hex").slice(0, 32);

/** Returns the URL on the proxy that replaces `baseUrl`. */
export function buildProxyUrl({ proxyUrl, secret }: RouteSigner, baseUrl: string): string {
  if (secret === undefined) return proxyUrl + (/\/v\d\w*(?=\/?$)/.exec(baseUrl)?.[0] ?? "");
  // Agents enable server-held history for a URL that contains the provider's host name.
  return `${proxyUrl}/${computeSignature(secret, baseUrl)}/${Buffer.from(baseUrl).toString("base64url")}`;
}

/** Returns undefined unless `pathname` starts with a base URL that was signed with `secret`. */
export function parseSignedRoute(pathname: string, secret: string): { prefix: string; baseUrl: string } | undefined {
  const [prefix, signature = "", encodedUrl = ""] = SIGNED_PREFIX_PATTERN.exec(pathname) ?? [];
  if (!prefix) return undefined;
  const baseUrl = Buffer.from(encodedUrl, "base64url").toString();
  const isValid = timingSafeEqual(Buffer.from(signature), Buffer.from(computeSignature(secret, baseUrl)));
  return isValid ? { prefix, baseUrl } : undefined;
}
