import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

export interface Listener {
  readonly url: string;
  /** Stops accepting connections, and waits up to `graceMs` for active requests. */
  close(graceMs: number): Promise<void>;
}

/** Exceeds the idle timeout of clients and load balancers, so that they never write to a closing connection. */
const KEEP_ALIVE_MS = 620_000;
const IDLE_CLOSE_INTERVAL_MS = 20;

export async function startListener(
  handleRequest: RequestListener,
  { host = "127.0.0.1", port = 0 }: { readonly host?: string; readonly port?: number } = {},
): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    if (!server.listening) response.setHeader("connection", "close");
    handleRequest(request, response);
  });
  await once(server.listen({ host, port, backlog: 4096 }), "listening");
  const { address, family, port: boundPort } = server.address() as AddressInfo;
  return {
    url: `http://${family === "IPv6" ? `[${address}]` : address}:${boundPort}`,
    async close(graceMs): Promise<void> {
      const idleCloseTimer = setInterval(() => server.closeIdleConnections(), IDLE_CLOSE_INTERVAL_MS);
      const graceTimer = setTimeout(() => server.closeAllConnections(), graceMs);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(idleCloseTimer);
      clearTimeout(graceTimer);
    },
  };
}
