import { LISTINGS, type Listing } from "./catalogue-data.ts";
import { isGatewayUrl } from "./hosts.ts";
import { normalizeModelName } from "./normalize-model-name.ts";

export const DEFAULT_WINDOW = 128_000;

/** US dollars per million tokens. */
export interface Prices {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

/** An entry of the `models` option. */
interface ModelEntry {
  readonly window?: number;
  readonly baseUrl?: string;
  readonly prices?: Prices;
  readonly cacheTtlMs?: number;
}

export interface ModelQuery {
  readonly model?: string | undefined;
  /** The request's destination. A local server that reuses a known model name does not get that model's window. */
  readonly baseUrl?: string | undefined;
  /** The user's entries, which take precedence over the catalogue. */
  readonly models?: Readonly<Record<string, ModelEntry>>;
}

export interface CatalogueEntry {
  /** The maximum input token count. */
  readonly window: number;
  readonly prices?: Prices;
}

/** Reduces `url` to host, port and path with a trailing slash, so that containment is a prefix test. */
function normalizeUrl(url: string): string {
  return `${url.toLowerCase().replace(/^https?:\/\/|[?#].*$/g, "")}/`.replace(/:443\//, "/").replace(/\/+$/, "/");
}

export function findUserEntry({ model = "", baseUrl, models = {} }: ModelQuery): ModelEntry | undefined {
  const candidates = Object.entries(models).filter(
    ([, entry]) => !entry.baseUrl || !baseUrl || isEitherPrefix(normalizeUrl(baseUrl), normalizeUrl(entry.baseUrl)),
  );
  // A tag such as `:70b` identifies a different model, so it is not stripped from the user's names.
  return (candidates.find(([name]) => name === model) ??
    candidates.find(([name]) => matchesModelName(name, model)))?.[1];
}

const isEitherPrefix = (a: string, b: string): boolean => a.startsWith(b) || b.startsWith(a);
const matchesModelName = (name: string, model: string): boolean =>
  name.toLowerCase().replaceAll(".", "-") === normalizeModelName(model);

function findHostListings(baseUrl: string): Listing[] {
  const [host = ""] = normalizeUrl(baseUrl).split("/");
  return LISTINGS.filter(({ hosts }) => hosts.test(host));
}

/** Whether `baseUrl` is a provider's own API, and `model` is in the catalogue. */
export function isCataloguedProvider(baseUrl: string, model: string | undefined): boolean {
  return findHostListings(baseUrl).length > 0 && findCatalogueEntry({ model }) !== undefined;
}

/** The response tokens that are allowed beyond the catalogue's `window`, for models whose row is an input limit. */
export function getSeparateReplyTokens(model: string | undefined, window: number): number {
  const name = normalizeModelName(model ?? "");
  if (/^(?:gpt-(?!4|oss)|chat-latest)/.test(name)) return window >= 272_000 ? 128_000 : 0;
  return name.startsWith("gemini-") && window >= 1_000_000 ? 65_536 : 0;
}

/** A host's own row takes precedence. Otherwise the first row applies, which is that of the model's vendor. */
function findBuiltInEntry({ model = "", baseUrl }: ModelQuery): CatalogueEntry | undefined {
  const name = normalizeModelName(model);
  if (baseUrl && !isGatewayUrl(baseUrl)) return undefined;
  const listings = baseUrl ? [...findHostListings(baseUrl), ...LISTINGS] : LISTINGS;
  const row = listings.find(({ models }) => Object.hasOwn(models, name))?.models[name];
  if (!row) return undefined;
  const [window, input, output, cacheRead, cacheWrite] = row;
  return input && output ? { window, prices: { input, output, cacheRead, cacheWrite } } : { window };
}

export function findPrices(query: ModelQuery): Prices | undefined {
  return findUserEntry(query)?.prices ?? findBuiltInEntry(query)?.prices;
}

export function findCatalogueEntry(query: ModelQuery): CatalogueEntry | undefined {
  const [userEntry, builtInEntry] = [findUserEntry(query), findBuiltInEntry(query)];
  const window = userEntry?.window ?? builtInEntry?.window;
  return window === undefined ? undefined : { window, prices: userEntry?.prices ?? builtInEntry?.prices };
}

/** Returns the catalogue's window, falling back to `query.window` and then to 128,000. */
export function windowFor(query: ModelQuery & { readonly window?: number | undefined }): number {
  return findCatalogueEntry(query)?.window ?? query.window ?? DEFAULT_WINDOW;
}
