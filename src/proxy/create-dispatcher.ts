import { BlockList, isIP } from "node:net";
import { createSecureContext, getCACertificates, type SecureContext } from "node:tls";
import { Agent, type Dispatcher, EnvHttpProxyAgent, Pool, setGlobalDispatcher } from "undici";
import { OptionsError } from "../util/errors.ts";

const LOOPBACK_HOST_PATTERN = /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])$/;
/** A model's response time is unbounded, so only the client applies a timeout. */
const TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

let secureContext: SecureContext | undefined;

/** Returns the URL of the outer proxy for `protocol`, or an empty string. As in curl, lowercase takes precedence. */
function getOuterProxyUrl(protocol: string): string {
  const names = [protocol.replace(":", "_proxy"), "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  const name = names.find((candidate) => process.env[candidate]?.trim());
  const text = name && process.env[name]?.trim();
  if (!text) return "";
  const url = URL.parse(text.includes("://") ? text.replace(/^socks5h:/, "socks5:") : `http://${text}`);
  if (url && /^(?:https?|socks5?):$/.test(url.protocol)) return url.href;
  // The error omits the value, because it may contain a password.
  throw new OptionsError(`${name} must be an http, https or socks5 URL, such as http://proxy.example.com:3128.`);
}

/** Whether `hostname` is an address in a range of `noProxy`, such as 10.0.0.0/8. undici matches only names. */
function isInAddressRange(hostname: string, noProxy: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  const version = isIP(address);
  const family = version === 6 ? "ipv6" : "ipv4";
  const ranges = new BlockList();
  for (const entry of version ? noProxy.split(/[\s,]/) : []) {
    const [, network = "", prefixLength] = /^([^/]+)\/(\d{1,3})$/.exec(entry) ?? [];
    if (isIP(network) === version && Number(prefixLength) <= (version === 6 ? 128 : 32))
      ranges.addSubnet(network, Number(prefixLength), family);
  }
  return version !== 0 && ranges.check(address, family);
}

/** Creates the HTTP client for `origin`. It follows the proxy variables, except for plain HTTP on loopback. */
export function createDispatcher(origin: string): Dispatcher {
  const { protocol, hostname } = new URL(origin);
  if (protocol === "http:" && LOOPBACK_HOST_PATTERN.test(hostname)) return new Pool(origin, TIMEOUTS);
  // The default certificates include NODE_EXTRA_CA_CERTS, and on Linux the system's follow SSL_CERT_FILE.
  secureContext ??= createSecureContext({
    ca: [...new Set([...getCACertificates("default"), ...getCACertificates("system")])],
  });
  const proxyUrl = getOuterProxyUrl(protocol);
  const noProxy = process.env.no_proxy || process.env.NO_PROXY || "";
  return new EnvHttpProxyAgent({
    ...TIMEOUTS,
    httpProxy: proxyUrl,
    httpsProxy: proxyUrl,
    noProxy: isInAddressRange(hostname, noProxy) ? "*" : noProxy,
    requestTls: { secureContext },
    proxyTls: { secureContext },
  });
}

/** Applies the same rules to this thread's `fetch`. */
export function installGlobalDispatcher(): void {
  setGlobalDispatcher(new Agent({ factory: (origin) => createDispatcher(new URL(origin).origin) }));
}
