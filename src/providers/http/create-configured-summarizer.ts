import { OptionsError } from "../../util/errors.ts";
import { ANTHROPIC_URL, anthropicSummarizer } from "../anthropic/summarizer.ts";
import { OPENAI_URL, openAiSummarizer } from "../openai-chat/summarizer.ts";
import type { Summarize } from "../summarizer.ts";
import { DEFAULT_KEY_VARIABLES, readKeyVariable } from "./api-keys.ts";

interface SummarizerEndpointOptions {
  readonly summaryUrl?: string;
  readonly summaryApi?: "openai" | "anthropic";
  readonly summaryKeyVariable?: string;
}

/** Creates the summarizer for `summaryUrl` or `summaryApi`. Returns undefined if neither is set. */
export function createConfiguredSummarizer(options: SummarizerEndpointOptions): Summarize | undefined {
  const { summaryApi, summaryKeyVariable } = options;
  const urlText = options.summaryUrl ?? (summaryApi && { openai: OPENAI_URL, anthropic: ANTHROPIC_URL }[summaryApi]);
  if (!urlText) {
    if (summaryKeyVariable) throw new OptionsError("summaryKeyVariable requires summaryUrl or summaryApi.");
    return undefined;
  }
  if (!/^https?:\/\//i.test(urlText) || !URL.canParse(urlText)) {
    throw new OptionsError("summaryUrl must be an http or https URL, such as http://localhost:11434/v1.");
  }
  const url = new URL(urlText);
  // `fetch` rejects such a URL with an error that includes the password.
  if (url.password)
    throw new OptionsError("summaryUrl must contain no password. Pass a key through summaryKeyVariable.");
  const isAnthropic = summaryApi
    ? summaryApi === "anthropic"
    : url.origin === ANTHROPIC_URL || /\/(?:anthropic|v1\/messages)\/?$/.test(url.pathname);
  if (url.pathname === "/") url.pathname = "/v1";

  const variable = summaryKeyVariable ?? DEFAULT_KEY_VARIABLES[url.origin];
  const apiKey = readKeyVariable(variable);
  if (variable && !apiKey) {
    return () => {
      throw new Error(`The summarizer at ${url.host} requires an API key, and ${variable} is not set.`);
    };
  }
  return (isAnthropic ? anthropicSummarizer : openAiSummarizer)({ baseUrl: url.href, apiKey });
}
