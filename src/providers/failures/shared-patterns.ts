import type { ErrorPatterns } from "../provider.ts";

/** llama.cpp and LM Studio. Their numbers take precedence over those of a provider's patterns. */
export const localServerErrorPatterns: ErrorPatterns = {
  tokenOverflow: ["exceed_context_size_error|tokens when context the overflows|cannot truncate prompt"],
  windowTokens: ["n_ctx:? \\(?#"],
  inputTokens: ["n_prompt_tokens: #"],
};

/** Gateways, OpenAI-compatible servers, and phrases that several providers use. Tried after the providers' patterns. */
export const genericErrorPatterns: ErrorPatterns = {
  rateLimit: [
    "rate.?limit|throttl|tokens per (min|hour|day)|too many tokens processed|requires more credits",
    "quota (exceeded for|metric)|(daily|monthly).{0,40}quota|quota.{0,40}(daily|monthly|per (min|hour|day))",
  ],
  byteOverflow: ["(entity|payload|body) too large|maximum number of images|total image size"],
  tokenOverflow: [
    "tokens_limit_reached|model_max_prompt_tokens_exceeded|maximum prompt length",
    "(prompt|input) (is )?too long",
    "(prompt|input)( length)?( #)? exceeds (the )?max(imum)? (allowed )?(input |prompt )?length",
    "context length is only #|configured context size is #|token count is # but model only supports",
    "exceed(s|ed)? (the |this |model('s)? |available |maximum )*context (window|limit|size|length)",
    "context (window|size|length) (has been |is )?exceed",
    "input tokens? (count|limit)?.{0,20}exceed",
    "(longer|greater) than the (model's |maximum model )?(context )?length",
    "prompt token count of # exceeds|exceeded model token limit|range of input length should be",
    "`inputs`( tokens .{0,30}must be <=| must have less than) #|tokens in the prompt cannot exceed|exceed max message tokens",
  ],
  windowTokens: [
    "context (?:size|length) (?:\\(|(?:of|is) (?:only )?)#",
    "only supports up to #",
    "allowed input length of #",
    "limit(?: of| is|:) #",
    "should be \\[1, #",
    "max size: # tokens",
    "tokens` must be <= #",
    "(?:`inputs` must have less than|prompt cannot exceed) #",
  ],
  // "At least N" is deliberately not matched: N is only where the server stopped counting.
  inputTokens: [
    "(?:request|prompt) (?:contains|has) # (?:input )?tokens",
    "(?:request|input) \\(# tokens",
    "current length is #",
    "you passed # input tokens",
    "input (?:token count is|length) #",
    "keep the first # tokens",
    "n_keep \\(#",
    "\\(requested: #",
    "(?:(?:tokens|<= \\d+)\\. given:|exceed \\d+ - received) #",
  ],
  outputTokens: ["is too large: #", "and # `max_new_tokens`"],
};
