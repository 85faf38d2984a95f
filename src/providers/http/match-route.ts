import type { HttpFormatName, HttpProtocol } from "./protocol.ts";
import { protocols } from "./protocols.ts";

/** The endpoint of a request that contains a conversation. */
export interface Route {
  readonly format: HttpFormatName;
  readonly protocol: HttpProtocol;
  readonly url: URL;
  /** `url` without the endpoint's path, such as `https://api.openai.com/v1`. */
  readonly baseUrl: string;
  /** The model, if the path names it. */
  readonly model: string | undefined;
  /** The endpoint counts tokens and runs no model. */
  readonly countsOnly: boolean;
  readonly mayStreamJsonArray: boolean;
}

/** Returns the value of the header with the lowercase `name`. */
export type HeaderReader = (name: string) => string | null | undefined;

export function isBodySigned(url: URL, getHeader: HeaderReader): boolean {
  return getHeader("authorization")?.startsWith("AWS4-") || url.searchParams.has("X-Amz-Signature");
}

/** Returns undefined for a request that must be forwarded unchanged. */
export function matchRoute(method: string, url: URL, getHeader: HeaderReader): Route | undefined {
  return isBodySigned(url, getHeader) ? undefined : matchEndpoint(method, url);
}

/** `matchRoute` without the signature check. */
export function matchEndpoint(method: string, url: URL): Route | undefined {
  if (method.toUpperCase() !== "POST") return undefined;
  for (const protocol of protocols) {
    const match = protocol.pathPattern.exec(url.pathname);
    if (!match) continue;
    const { model, count, arrayStream } = match.groups ?? {};
    return {
      format: protocol.format,
      protocol,
      url,
      baseUrl: url.origin + url.pathname.slice(0, match.index),
      model: model?.replace(/%3A/gi, ":").replace(/%2F/gi, "/"),
      countsOnly: Boolean(count),
      mayStreamJsonArray: Boolean(arrayStream),
    };
  }
  return undefined;
}

/** Returns the route's URL with `model` in its path, if the path names a model. */
export function buildModelUrl({ url, protocol, model: routeModel }: Route, model: string | undefined): URL {
  const modelUrl = new URL(url);
  const range = protocol.pathPattern.exec(url.pathname)?.indices?.groups?.model;
  if (range && model && model !== routeModel) {
    modelUrl.pathname = url.pathname.slice(0, range[0]) + encodeURIComponent(model) + url.pathname.slice(range[1]);
  }
  return modelUrl;
}
