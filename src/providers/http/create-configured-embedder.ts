import { OptionsError } from "../../util/errors.ts";
import { asJsonObject, asObjects } from "../../util/json.ts";
import { DEFAULT_KEY_VARIABLES, readKeyVariable } from "./api-keys.ts";
import { buildEndpointUrl, postJson } from "./summary-endpoint.ts";

/** Resolves to one vector for each of `texts`, in order. */
export type EmbedTexts = (
  texts: string[],
  options: { readonly signal: AbortSignal },
) => Promise<readonly ArrayLike<number>[]>;

interface EmbeddingOptions {
  readonly embeddingUrl?: string;
  readonly embeddingModel?: string;
  readonly embeddingKeyVariable?: string;
}

/** The embedder at an OpenAI-compatible `embeddingUrl`, if the options name one. */
export function createConfiguredEmbedder({
  embeddingUrl,
  embeddingModel: model,
  embeddingKeyVariable,
}: EmbeddingOptions): EmbedTexts | undefined {
  if (embeddingUrl === undefined) return undefined;
  const baseUrl = /^https?:\/\//i.test(embeddingUrl) ? URL.parse(embeddingUrl) : null;
  if (!baseUrl || baseUrl.password) {
    throw new OptionsError(
      'Option "embeddingUrl" must be an http or https URL without a password, such as http://localhost:8080/v1.',
    );
  }
  if (baseUrl.pathname === "/") baseUrl.pathname = "/v1";
  const url = buildEndpointUrl(baseUrl.href, /\/embeddings$/, "/embeddings");
  const apiKey = readKeyVariable(embeddingKeyVariable ?? DEFAULT_KEY_VARIABLES[url.origin]);
  const headers: Record<string, string> = apiKey ? { authorization: `Bearer ${apiKey}` } : {};
  return async (input, { signal }) => {
    const response = await postJson({ apiKey }, { url, headers, body: { model, input }, signal });
    const items = asObjects(asJsonObject(response).data).sort((a, b) => Number(a.index) - Number(b.index));
    return items.map(({ embedding }) => embedding as number[]);
  };
}
