import type { IncomingMessage, ServerResponse } from "node:http";
import { getScopeLabel } from "../model-call/http/credential-scope.ts";
import { matchRoute } from "../providers/http/match-route.ts";
import { ClientRequestContext } from "./client-request-context.ts";
import { computeScope } from "./compute-scope.ts";
import type { Dashboard } from "./dashboard/create-dashboard.ts";
import { describeError, type EmitEvent } from "./events.ts";
import type { AccessGuard } from "./guard.ts";
import { buildReportHeaders } from "./headers.ts";
import { HttpError } from "./http-error.ts";
import type { BufferedRequest } from "./model-exchange.ts";
import { openWorkerDispatcher } from "./open-worker-dispatcher.ts";
import type { HandlerOptions } from "./options.ts";
import { MAX_BODY_BYTES, readChunks } from "./request-body.ts";
import { takeScopeHeader, validateScopeHeader } from "./scope-header.ts";
import { openUpstreams } from "./upstreams.ts";

export interface Handler {
  readonly dashboard: Dashboard | undefined;
  /** Never rejects. */
  handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** Aborts pending upstream requests. After the server has closed, these are background summaries. */
  close(): Promise<void>;
}

export interface HandlerDependencies {
  readonly options: HandlerOptions;
  readonly checkAccess: AccessGuard;
  readonly emitEvent: EmitEvent;
}

export async function openHandler({ options, checkAccess, emitEvent }: HandlerDependencies): Promise<Handler> {
  const { upstream, agentRun, scopeHeader, shadow = false, maxBodyBytes = MAX_BODY_BYTES } = options;
  validateScopeHeader(scopeHeader);
  const upstreams = openUpstreams(upstream, agentRun?.routeSecret);
  const dispatcher = await openWorkerDispatcher(options, emitEvent);

  /** Forwards the request unchanged if its worker fails. */
  async function dispatchRequest(bufferedRequest: BufferedRequest, namedScope: string | undefined): Promise<void> {
    const { context, destination, route, chunks } = bufferedRequest;
    const scope = namedScope ?? computeScope(route.url, context.getHeader, agentRun?.localUser);
    const scopeLabel = namedScope ?? getScopeLabel(scope);
    context.logFields.scope = scopeLabel;
    try {
      await dispatcher.dispatchRequest(bufferedRequest, scope);
    } catch (error) {
      if (error instanceof HttpError || context.isForwarded || context.signal.aborted) throw error;
      emitEvent({
        event: "compaction-failed",
        error: describeError(error),
        scope: scopeLabel,
        requestId: context.requestId,
      });
      dispatcher.dashboard?.applyUpdate({ type: "unread" });
      await context.writeResponse(
        await context.sendRequest(destination, { body: chunks }),
        buildReportHeaders({ report: undefined, shadow }),
      );
    }
  }

  async function serveRequest(context: ClientRequestContext): Promise<void> {
    const { request, getHeader } = context;
    const destination = upstreams.resolveDestination(request.url ?? "", getHeader);
    const route = matchRoute(request.method ?? "", destination.url, getHeader);
    context.route = route;
    const httpError = checkAccess(request);
    if (httpError) throw httpError;
    // Over a WebSocket the server holds the history. Codex falls back to HTTP on status 426.
    if (getHeader("upgrade")?.toLowerCase() === "websocket") throw new HttpError(426, "no_websocket", "use HTTP.");
    const namedScope = scopeHeader && takeScopeHeader(request, scopeHeader, route !== undefined);
    if (!route) {
      const hasBody = getHeader("content-length") !== undefined || getHeader("transfer-encoding") !== undefined;
      return context.writeResponse(await context.sendRequest(destination, { body: hasBody ? request : undefined }));
    }
    const chunks = await readChunks(request, maxBodyBytes);
    await dispatchRequest({ context, destination, route, chunks, arrivedAt: performance.now() }, namedScope);
  }

  return {
    dashboard: dispatcher.dashboard,
    async handleRequest(request, response): Promise<void> {
      const context = new ClientRequestContext(request, response);
      await serveRequest(context).catch((error) => context.writeError(error));
      emitEvent(context.buildEvent());
    },
    async close(): Promise<void> {
      await upstreams.close();
      await dispatcher.close();
    },
  };
}
