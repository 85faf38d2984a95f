export type { Totals } from "./monitor.ts";
export type { ProxyOptions } from "./options.ts";
export { type RunningProxy, startProxy } from "./start-proxy.ts";
