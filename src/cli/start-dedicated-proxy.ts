import { setFlagsFromString } from "node:v8";
import { startProxy } from "../proxy/index.ts";
import type { ProxyOptions } from "../proxy/options.ts";
import { announceDashboard } from "./dashboard-urls.ts";

/** Starts a proxy in a process that does nothing else, so V8 can be tuned for it. */
export async function startDedicatedProxy(options: ProxyOptions): ReturnType<typeof startProxy> {
  // Under steady load, V8 would grow the young generation to 64 MB or more. With this flag it keeps its initial size.
  setFlagsFromString("--semi-space-growth-factor=1");
  // A worker's initial size would be 1 MB, which nearly every request fills.
  setFlagsFromString("--min-semi-space-size=8");
  // The heap consists mostly of caches, and would grow to four times their size between collections.
  setFlagsFromString("--heap-growing-percent=25");
  const proxy = await startProxy(options);
  if (proxy.dashboardUrl) announceDashboard(proxy.dashboardUrl);
  return proxy;
}
