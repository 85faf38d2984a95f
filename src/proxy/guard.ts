import type { IncomingMessage } from "node:http";
import { HttpError } from "./http-error.ts";
import type { ProxyOptions } from "./options.ts";

/** Returns the error for a request that may not use the proxy. */
export type AccessGuard = (request: IncomingMessage) => HttpError | undefined;

const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "::1"];
const HOST_PATTERN = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i;

/** Blocks web pages: a cross-origin request is detected by its Origin header, and DNS rebinding by its Host header. */
export function createAccessGuard({
  host,
  allowHosts = [],
  allowOrigins = [],
}: Pick<ProxyOptions, "host" | "allowHosts" | "allowOrigins">): AccessGuard {
  const hosts = new Set(
    [...LOOPBACK_HOSTS, ...(host ? [host] : []), ...allowHosts].map((name) => parseHostname(name) ?? name),
  );
  const origins = new Set(allowOrigins.map((origin) => origin.toLowerCase().replace(/\/$/, "")));

  return ({ headers, socket }) => {
    const name = parseHostname(headers.host ?? "");
    if (name === undefined || !(hosts.has(name) || name === socket.localAddress?.replace(/^::ffff:/, ""))) {
      return new HttpError(403, "foreign_host", "the Host header does not name this proxy. --allow-host adds a name.");
    }
    const { origin, "sec-fetch-site": site = "none" } = headers;
    // For an image or a script, a browser sends no Origin header but still sends Sec-Fetch-Site.
    const isAllowed =
      origin === undefined
        ? site === "none" || site === "same-origin"
        : origin === `http://${headers.host}` || origins.has(origin);
    if (isAllowed) return undefined;
    return new HttpError(403, "foreign_origin", "web pages may not use this proxy. --allow-origin allows an origin.");
  };
}

function parseHostname(host: string): string | undefined {
  const match = HOST_PATTERN.exec(host);
  return (match?.[1] ?? match?.[2])?.toLowerCase();
}
