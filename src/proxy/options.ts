import type { PolicyOptions } from "../policy/options-schema.ts";
import type { StoreLimits } from "../stores/store.ts";

/** The options of a request handler. They are plain data, so that they can be passed to a worker. */
export interface HandlerOptions extends PolicyOptions {
  /** The provider's base URL, or several by name: `{ openai: url }` is served under `/openai`. */
  readonly upstream: string | Readonly<Record<string, string>>;
  /** A directory, or a Postgres or Redis URL. The default is the directory that the other commands use. */
  readonly store?: string;
  /** Conversations are deleted from the store to stay within these limits. */
  readonly storeLimits?: Pick<StoreLimits, "maxBytes" | "maxAgeMs">;
  /** The request header that names the tenant. The default scope is a hash of the credentials. */
  readonly scopeHeader?: string;
  /** Computes reports, but forwards every request unchanged. */
  readonly shadow?: boolean;
  /** Serves a live page with the text of every request, at `RunningProxy.dashboardUrl`. */
  readonly dashboard?: boolean;
  /** Reports spans and metrics to the OpenTelemetry SDK that is registered in this process. */
  readonly telemetry?: boolean;
  /** The maximum size of a model request's body, after decompression. */
  readonly maxBodyBytes?: number;
  /** Set only by `foldback run`, whose proxy serves one agent of one local user. */
  readonly agentRun?: { readonly routeSecret?: string; readonly recallDirectory: string; readonly localUser: string };
}

export interface ProxyOptions extends HandlerOptions {
  /** The address to listen on. The default is 127.0.0.1. */
  readonly host?: string;
  /** The default is any free port. */
  readonly port?: number;
  /** Host names that clients may use for the proxy, in addition to its address and `localhost`. */
  readonly allowHosts?: readonly string[];
  /** Origins that may use the proxy, such as `http://localhost:3000`. */
  readonly allowOrigins?: readonly string[];
  /** Receives one line of JSON for each event. */
  readonly log?: { write(line: string): void };
  readonly logLevel?: "info" | "warn" | "error" | "silent";
}
