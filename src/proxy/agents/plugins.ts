// Runs inside pi and opencode, which choose among many providers at run time. It must stay small and fast to load.
import { buildProxyUrl, type RouteSigner } from "../signed-route.ts";
import type { RecallServer } from "./agent.ts";

export interface PluginConfig {
  readonly signer: RouteSigner;
  /** The source of a regular expression for the end of each model endpoint's path. */
  readonly pathPatterns: readonly string[];
  readonly serverName: string;
  readonly recallServer: RecallServer | undefined;
}

interface PiModel {
  readonly provider: string;
  readonly api: string;
  readonly baseUrl: string;
}

/** The part of pi's `ExtensionAPI` that is used. */
interface PiApi {
  on(event: string, handler: (event: { model?: PiModel }, context: { model?: PiModel }) => void): void;
  registerProvider(name: string, config: { baseUrl: string }): void;
  registerMcpServer?(name: string, config: object): void;
}

/** Before it loads any plugin, opencode tries to install its SDK. Offline, npm's retries would take over a minute. */
export const RETRIES_VARIABLE = "npm_config_fetch_retries";
/** Distinguishes Foldback's value from the user's. */
export const NO_RETRIES = "00";
const INTERCEPTOR_MARK = Symbol.for("foldback.interceptor");

/** Other services, such as MCP servers, also have a /messages endpoint. An AWS signature covers the host. */
function isUnsignedModelRequest({ body, headers: headersInit }: RequestInit): boolean {
  const headers = new Headers(headersInit);
  if (headers.get("authorization")?.startsWith("AWS4-")) return false;
  if (typeof body !== "string") return headers.has("content-encoding");
  return (
    /"(?:messages|input|contents)":\s*\[/.test(body) && !/^\{"jsonrpc"|"jsonrpc":"2\.0"(?:,"id":\d+)?\}$/.test(body)
  );
}

/** Redirects this process's model requests to the proxy, whichever provider, gateway or login they use. */
export function interceptFetch({ signer, pathPatterns }: PluginConfig): void {
  const { fetch: originalFetch } = globalThis;
  if (INTERCEPTOR_MARK in originalFetch) return;
  const patterns = pathPatterns.map((source) => new RegExp(source));

  function findProxyUrl(url: URL | null, init: RequestInit): string | undefined {
    if (!url || url.origin === signer.proxyUrl || url.username) return undefined;
    const { origin, pathname, search } = url;
    const endIndex = patterns.map((pattern) => pathname.search(pattern)).find((index) => index >= 0);
    if (endIndex === undefined || !isUnsignedModelRequest(init)) return undefined;
    return buildProxyUrl(signer, origin + pathname.slice(0, endIndex)) + pathname.slice(endIndex) + search;
  }

  const fetchThroughProxy: typeof fetch = (input, init) =>
    originalFetch((init?.body && findProxyUrl(URL.parse(String(input)), init)) || input, init);
  globalThis.fetch = Object.assign(fetchThroughProxy, originalFetch, { [INTERCEPTOR_MARK]: true });
}

export function registerPiExtension(config: PluginConfig, pi: PiApi): void {
  const { signer, serverName, recallServer } = config;
  if (recallServer) pi.registerMcpServer?.(serverName, { ...recallServer, exposure: "direct" });

  function routeModel(model: PiModel | undefined): void {
    interceptFetch(config);
    if (!model || model.baseUrl.startsWith(signer.proxyUrl)) return;
    // These would leave the history on the server, in a message thread or behind a WebSocket, unless their URL changes.
    if (model.baseUrl.includes("api.anthropic.com") || model.api === "openai-codex-responses") {
      pi.registerProvider(model.provider, { baseUrl: buildProxyUrl(signer, model.baseUrl) });
    }
  }
  for (const name of ["session_start", "model_select"]) {
    pi.on(name, (event, context) => routeModel(event.model ?? context.model));
  }
}

export function registerOpencodePlugin(config: PluginConfig): object {
  if (process.env[RETRIES_VARIABLE] === NO_RETRIES) delete process.env[RETRIES_VARIABLE];
  interceptFetch(config);
  return {};
}
