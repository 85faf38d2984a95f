import { isPrivateHost } from "../providers/catalogue/hosts.ts";
import type { HeaderReader } from "../providers/http/match-route.ts";
import { CHATGPT_ACCOUNT_HEADER } from "./compute-scope.ts";
import { type Connection, openConnection } from "./connection.ts";
import { HttpError } from "./http-error.ts";
import type { HandlerOptions } from "./options.ts";
import { type CapabilitiesQuery, createCapabilitiesLoader, type ServerCapabilities } from "./server-capabilities.ts";
import { parseSignedRoute } from "./signed-route.ts";
import { createSummaryScheduler, type SummaryScheduler } from "./summary-scheduler.ts";
import { getRootPath, parseUpstream, resolveUpstreamPath } from "./upstream-url.ts";

interface Upstream {
  readonly base: URL;
  readonly connection: Connection;
  readonly scheduler: SummaryScheduler;
  loadCapabilities(query: CapabilitiesQuery): Promise<ServerCapabilities>;
}

export interface Destination {
  readonly upstream: Upstream;
  readonly url: URL;
  /** The path and query, with the client's original encoding. */
  readonly path: string;
}

export interface Upstreams {
  /** Throws an `HttpError` if the request line's `target` is not a path under an upstream. */
  resolveDestination(target: string, getHeader?: HeaderReader): Destination;
  close(): Promise<unknown>;
}

/** The upstream whose name has this suffix replaces the one without it, for the requests of a ChatGPT login. */
export const CHATGPT_NAME_SUFFIX = ":chatgpt";

/** Also matches `..` for servers that decode the path, or treat a backslash as a slash, before resolving it. */
const PATH_TRAVERSAL_PATTERN = /(?:[/\\]|%2f|%5c)(?:\.|%2e){2}(?:[/\\;#]|%2f|%5c|$)/i;

function openUpstream(baseUrl: string): Upstream {
  const base = parseUpstream(baseUrl);
  const connection = openConnection(base.origin);
  const loadCapabilities = createCapabilitiesLoader({ connection, rootPath: getRootPath(base) });
  return { base, connection, loadCapabilities, scheduler: createSummaryScheduler({ isLocal: isPrivateHost(base) }) };
}

/** With `routeSecret`, a path may also start with a base URL that `buildProxyUrl` signed. */
export function openUpstreams(upstreamOption: HandlerOptions["upstream"], routeSecret?: string): Upstreams {
  const urlsByPrefix = new Map(
    typeof upstreamOption === "string"
      ? [["", upstreamOption]]
      : Object.entries(upstreamOption).map(([name, baseUrl]) => [name && `/${name}`, baseUrl]),
  );
  const upstreamsByUrl = new Map<string, Upstream>();
  const getUpstream = (baseUrl: string): Upstream => upstreamsByUrl.getOrInsertComputed(baseUrl, openUpstream);
  for (const baseUrl of urlsByPrefix.values()) getUpstream(baseUrl);

  function findMount(pathname: string, getHeader?: HeaderReader): { prefix: string; baseUrl: string } {
    for (const [prefix, baseUrl] of urlsByPrefix) {
      if (!`${pathname}/`.startsWith(`${prefix}/`)) continue;
      const loginUrl = getHeader?.(CHATGPT_ACCOUNT_HEADER) && urlsByPrefix.get(prefix + CHATGPT_NAME_SUFFIX);
      return { prefix, baseUrl: loginUrl || baseUrl };
    }
    const signedRoute = routeSecret && parseSignedRoute(pathname, routeSecret);
    if (signedRoute) return signedRoute;
    throw new HttpError(404, "no_upstream", `paths start with ${[...urlsByPrefix.keys()].join(" or ")}.`);
  }

  return {
    resolveDestination(target, getHeader): Destination {
      const [pathname = ""] = target.split("?", 1);
      if (!pathname.startsWith("/") || PATH_TRAVERSAL_PATTERN.test(pathname)) {
        throw new HttpError(400, "bad_target", "the request line must contain a plain path, with no host and no `..`.");
      }
      const { prefix, baseUrl } = findMount(pathname, getHeader);
      const upstream = getUpstream(baseUrl);
      const path =
        (resolveUpstreamPath(upstream.base, pathname.slice(prefix.length)) || "/") + target.slice(pathname.length);
      return { upstream, path, url: new URL(upstream.base.origin + path) };
    },
    close: () => Promise.all(upstreamsByUrl.values().map(({ connection }) => connection.close())),
  };
}
