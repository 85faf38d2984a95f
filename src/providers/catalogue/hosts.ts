/** Whether the host is on this machine or a private network. */
export function isPrivateHost({ hostname }: URL): boolean {
  return /^(?:[^.]+$|(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01])|100)(?:\.\d+)+$)|\.(?:local|localhost|internal|lan|ts\.net)$/.test(
    hostname,
  );
}

/** The host names of gateways, and LiteLLM's default port. */
const GATEWAY_HOST_PATTERN = /litellm|gateway|portkey|helicone|bifrost|router|:4000$/;

/** Whether `baseUrl` forwards to a model's provider. A private host may serve its own model under a known name. */
export function isGatewayUrl(baseUrl: string): boolean {
  const url = URL.parse(baseUrl.includes("://") ? baseUrl : `http://${baseUrl}`);
  return url !== null && (!isPrivateHost(url) || GATEWAY_HOST_PATTERN.test(url.host));
}
