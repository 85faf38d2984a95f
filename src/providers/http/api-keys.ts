import type { EndpointOptions } from "./summary-endpoint.ts";

/** The environment variable that holds each origin's key. A key is sent only to its own origin. */
export const DEFAULT_KEY_VARIABLES: Readonly<Record<string, string>> = {
  "https://api.openai.com": "OPENAI_API_KEY",
  "https://api.anthropic.com": "ANTHROPIC_API_KEY",
  "https://generativelanguage.googleapis.com": "GEMINI_API_KEY",
  "https://openrouter.ai": "OPENROUTER_API_KEY",
  "https://api.deepseek.com": "DEEPSEEK_API_KEY",
  "https://api.mistral.ai": "MISTRAL_API_KEY",
  "https://api.groq.com": "GROQ_API_KEY",
  "https://api.x.ai": "XAI_API_KEY",
};

export function readKeyVariable(variable: string | undefined): string | undefined {
  return variable && globalThis.process?.env[variable]?.trim();
}

/** A custom `fetch` may send the request to any host, so it receives no key from the environment. */
export function findApiKey({ apiKey, fetch }: EndpointOptions, url: URL): string | undefined {
  return apiKey ?? (fetch ? undefined : readKeyVariable(DEFAULT_KEY_VARIABLES[url.origin]));
}
