import type { IncomingMessage, ServerResponse } from "node:http";
import { BOOLEAN_TYPE, validateOption } from "../compactor/validate-options.ts";
import { OptionsError } from "../util/errors.ts";
import { requireOptionsObject } from "../util/validate-option-names.ts";
import { createAccessGuard } from "./guard.ts";
import { openHandler } from "./handler.ts";
import { HttpError, writeErrorResponse } from "./http-error.ts";
import { startListener } from "./listen.ts";
import { createMonitor, type Totals } from "./monitor.ts";
import type { ProxyOptions } from "./options.ts";
import { isOwnAddress, removeEndpointPaths } from "./upstream-url.ts";

/** A path that only starts like the dashboard's is not forwarded either, because its query may contain the token. */
const BUILT_IN_ROUTE = /^\/(health|healthz|metrics|foldback\/dashboard[^?]*)(?:\?|$)/;

export interface RunningProxy {
  /** Such as `http://127.0.0.1:8787`. */
  readonly url: string;
  /** With the `dashboard` option. It contains the token, so whoever has it can read every conversation. */
  readonly dashboardUrl: string | undefined;
  readonly totals: Readonly<Totals>;
  /** Stops accepting connections, waits up to `graceMs` for active requests, and closes the store. */
  close(options?: { readonly graceMs?: number }): Promise<void>;
}

/** Less than the 30 seconds after which Kubernetes kills a process. */
const GRACE_MS = 25_000;

/** The workers validate the other options. The string "false" would enable the dashboard. */
function validateProxyOptions(options: ProxyOptions): void {
  requireOptionsObject(options);
  for (const name of ["shadow", "dashboard", "telemetry"] as const) validateOption(name, options[name], BOOLEAN_TYPE);
  for (const name of ["allowHosts", "allowOrigins"] as const) {
    validateOption(name, options[name], ["an array of strings", Array.isArray]);
  }
}

/** Starts an HTTP proxy that compacts model requests and forwards them to `upstream`. */
export async function startProxy(proxyOptions: ProxyOptions): Promise<RunningProxy> {
  validateProxyOptions(proxyOptions);
  const { host, port, allowHosts, allowOrigins, log, logLevel, upstream, ...otherOptions } = proxyOptions;
  const options = { ...otherOptions, upstream: removeEndpointPaths(upstream) };
  const { emitEvent, registry, totals } = createMonitor({ log, logLevel });
  const checkAccess = createAccessGuard({ host, allowHosts, allowOrigins });
  const handler = await openHandler({ options, checkAccess, emitEvent });

  async function routeRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, builtInRoute] = BUILT_IN_ROUTE.exec(request.url ?? "") ?? [];
    if (!builtInRoute) return handler.handleRequest(request, response);
    const httpError = checkAccess(request);
    if (httpError) writeErrorResponse(response, httpError);
    else if (builtInRoute.startsWith("foldback/dashboard")) {
      if (handler.dashboard) await handler.dashboard.handleRequest(request, response);
      else
        writeErrorResponse(
          response,
          new HttpError(404, "no_dashboard", "the dashboard is off. --dashboard turns it on."),
        );
    } else if (builtInRoute === "metrics")
      response.setHeader("content-type", registry.contentType).end(await registry.metrics());
    else response.setHeader("content-type", "application/json").end('{"status":"ok"}');
  }

  const listener = await startListener(routeRequest, { host, port }).catch(async (error) => {
    await handler.close();
    throw error.code === "EADDRINUSE"
      ? new OptionsError(`Port ${port} is already in use. Choose another with --port.`)
      : error;
  });

  let closed: Promise<void> | undefined;
  async function closeProxy(graceMs: number): Promise<void> {
    await listener.close(graceMs);
    await handler.close();
  }
  const upstreamUrls = typeof upstream === "string" ? [upstream] : Object.values(upstream);
  if (upstreamUrls.some((url) => isOwnAddress(new URL(url), new URL(listener.url)))) {
    await closeProxy(0);
    throw new OptionsError(`The upstream is this proxy, ${listener.url}. Pass the provider's URL, or another --port.`);
  }
  emitEvent({ event: "listening", url: listener.url });
  return {
    url: listener.url,
    dashboardUrl: handler.dashboard && `${listener.url}/foldback/dashboard?token=${handler.dashboard.token}`,
    totals,
    close({ graceMs = GRACE_MS } = {}): Promise<void> {
      closed ??= closeProxy(graceMs);
      return closed;
    },
  };
}
