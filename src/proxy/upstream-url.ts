import { OptionsError } from "../util/errors.ts";
import { isJsonObject } from "../util/json.ts";
import type { HandlerOptions } from "./options.ts";

const LEADING_VERSION = /^\/v\d\w*(?=\/|$)/;
const ENDPOINT_PATH = /(?:(?<=[^/])\/chat\/completions|(?<=\/v1)\/(?:messages|responses))\/?$/;
const TRAILING_VERSION = /\/v\d\w*$/;

export function parseUpstream(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // Errors never include `text`, because it may contain a key.
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new OptionsError("The upstream must be an http or https URL, such as http://127.0.0.1:8080.");
  }
  if (url.username || url.password || url.search) {
    throw new OptionsError("The upstream URL must not contain credentials or a query. The client's are forwarded.");
  }
  return url;
}

/** Like `parseUpstream`. The error starts with `location`, the variable or setting that contains `text`. */
export function parseUpstreamSetting(text: string, location: string): URL {
  try {
    return parseUpstream(text);
  } catch (error) {
    throw new OptionsError(`${location}: ${(error as Error).message}`);
  }
}

/** Provider guides often give an endpoint's full URL, to which the client's path would be appended a second time. */
export function removeEndpointPaths(upstream: HandlerOptions["upstream"]): HandlerOptions["upstream"] {
  if (typeof upstream === "string") return upstream.replace(ENDPOINT_PATH, "");
  if (!isJsonObject(upstream)) return upstream;
  return Object.fromEntries(
    Object.entries(upstream).map(([name, url]) => [name, String(url).replace(ENDPOINT_PATH, "")]),
  );
}

/** Whether a connection to `upstream` reaches the listener at `listenerUrl`, so that each request would loop. */
export function isOwnAddress(upstream: URL, listenerUrl: URL): boolean {
  const isLocal = ({ hostname }: URL): boolean => ["localhost", "127.0.0.1", "0.0.0.0", "[::]"].includes(hostname);
  return (
    upstream.host === listenerUrl.host || (upstream.port === listenerUrl.port && [upstream, listenerUrl].every(isLocal))
  );
}

/** Returns the path of `upstream` without its version. Local servers serve their own routes under that path. */
export function getRootPath(upstream: URL): string {
  return getBasePath(upstream).replace(TRAILING_VERSION, "");
}

const getBasePath = (upstream: URL): string => upstream.pathname.replace(/\/+$/, "");

/** Joins the path of `upstream` and the client's `path`. If both contain a version, only one is kept. */
export function resolveUpstreamPath(upstream: URL, path: string): string {
  const base = getBasePath(upstream);
  // Anthropic's SDK adds /v1 to ANTHROPIC_BASE_URL, and the AI SDK expects it there.
  if (!TRAILING_VERSION.test(base) && /^\/messages(?:\/count_tokens)?$/.test(path)) return `${base}/v1${path}`;
  if (!TRAILING_VERSION.test(base) || !LEADING_VERSION.test(path)) return base + path;
  // Clients and users add /v1 by default, so any other version takes precedence.
  return base.endsWith("/v1") ? getRootPath(upstream) + path : base + path.replace(LEADING_VERSION, "");
}
