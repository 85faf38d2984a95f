import { buildProxyUrl, type RouteSigner } from "../signed-route.ts";
import { parseUpstreamSetting } from "../upstream-url.ts";

/** Returns the URL on the proxy for the base URL in an agent's configuration. `location` names it in the error. */
export function routeGateway(signer: RouteSigner, baseUrl: string, location: string): string {
  return buildProxyUrl(signer, parseUpstreamSetting(baseUrl, location).href);
}
