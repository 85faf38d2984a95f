import type { RouteSigner } from "../signed-route.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

/** The name of the MCP server in every agent. */
export const SERVER_NAME = "foldback";

/** The command that serves the recall tool on stdio. */
export interface RecallServer {
  readonly command: string;
  readonly args: readonly string[];
  /** May contain a store's password, so it must not appear on a command line. */
  readonly env: Readonly<Record<string, string>>;
}

export interface LaunchContext {
  /** The user's arguments to the agent. */
  readonly args: readonly string[];
  /** The user's environment. */
  readonly env: Variables;
  /** The base URL variables, which point to the proxy. */
  readonly variables: Variables;
  readonly workingDirectory: string;
  /** A private directory that is removed when the agent exits. */
  readonly temporaryDirectory: string;
  readonly signer: RouteSigner;
  /** Undefined in shadow mode, where requests must not change. */
  readonly recallServer: RecallServer | undefined;
  printWarning(message: string): void;
}

export interface Launch {
  /** Replaces the user's arguments. */
  readonly args?: readonly string[];
  /** Overrides the environment. An undefined value removes the variable. */
  readonly env?: Variables;
  /** Runs after the agent exits, before `temporaryDirectory` is removed. */
  finalize?(): void;
}

/** What `foldback run` knows about one agent program. `registry.ts` lists the implementations. */
export interface Agent {
  readonly executable: string;
  readonly packageName: string;
  /** A sentence on the set-ups in which this agent's requests do not reach the proxy. */
  readonly bypassHint: string;
  /** Upstreams in addition to those of the base URL variables, by name. */
  readonly upstreams?: Readonly<Record<string, string>>;
  /** Subcommands that start no conversation in this process. They may save their arguments, or start a daemon. */
  readonly managementCommands?: readonly string[];
  /** The flags that take a value and may precede a subcommand. */
  readonly valueFlags?: readonly string[];
  /** Gives the agent the proxy and the recall tool for one run. Writes only to `temporaryDirectory`. */
  buildLaunch(context: LaunchContext): Launch;
}
