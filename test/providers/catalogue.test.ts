import { expect, test } from "vitest";
import { findCatalogueEntry, findPrices, windowFor } from "../../src/providers/catalogue/catalogue.ts";

test.each([
  ["gpt-4o-2024-08-06", 128_000],
  ["ft:gpt-4.1-mini-2025-04-14:acme::b7x", 1_047_576],
  ["openai:gpt-4", 8_192],
  ["claude-haiku-4-5-20251001", 200_000],
  ["anthropic/claude-sonnet-4.6", 1_000_000],
  ["claude-opus-4-5@20251101", 200_000],
  ["claude-3-5-sonnet-v2@20241022", 200_000],
  ["us.anthropic.claude-opus-4-6-v1", 1_000_000],
  ["arn:aws:bedrock:us-east-1:1:inference-profile/eu.anthropic.claude-haiku-4-5-20251001-v1:0", 200_000],
  ["amazon.nova-pro-v1:0", 300_000],
  ["models/gemini-2.5-pro", 1_048_576],
])("%s has a window of %d", (model, window) => {
  expect(findCatalogueEntry({ model })?.window).toBe(window);
});

test("an input limit below the advertised window is used as the window", () => {
  expect(windowFor({ model: "gpt-5" })).toBe(272_000);
  expect(windowFor({ model: "openai/gpt-5.2", baseUrl: "https://openrouter.ai/api/v1" })).toBe(272_000);
  expect(windowFor({ model: "claude-sonnet-4-5" })).toBe(200_000);
});

test.each([
  ["gpt-4.1", "https://api.openai.com/v1", true],
  ["gpt-4.1", "HTTPS://API.OPENAI.COM:443", true],
  ["gpt-4.1", "https://acme.openai.azure.com/openai/v1?api-version=1", true],
  ["claude-opus-4-6", "https://us-east5-aiplatform.googleapis.com/v1", true],
  ["anthropic.claude-opus-4-6-v1", "https://bedrock-runtime.eu-west-1.amazonaws.com", true],
  ["gpt-4.1", "http://localhost:8080/v1", false],
  ["gpt-4.1", "https://llm.example.test/v1", true],
  ["claude-opus-4-6", "http://localhost:4000", true],
  ["claude-opus-4-6", "http://192.168.1.9:11434", false],
  ["gpt-4.1", "no URL at all", false],
])("%s at %s is known: %s", (model, baseUrl, isKnown) => {
  expect(findCatalogueEntry({ model, baseUrl }) !== undefined).toBe(isKnown);
});

test("the catalogue takes precedence over the window option, and the option over the default", () => {
  expect(windowFor({ model: "gpt-4", window: 5 })).toBe(8_192);
  for (const model of ["mine", "constructor", "", undefined]) {
    expect(windowFor({ model, window: 5 })).toBe(5);
    expect(windowFor({ model })).toBe(128_000);
  }
});

test("the user's entries add to the catalogue and override it, field by field", () => {
  const prices = { input: 1, output: 2 };
  const models = {
    "gpt-4o": { prices },
    "llama3:8b": { window: 8_000, baseUrl: "http://box:80/v1/" },
    unsized: { prices },
  };
  expect(findCatalogueEntry({ model: "gpt-4o-2024-08-06", models })).toEqual({ window: 128_000, prices });
  expect(findPrices({ model: "unsized", models })).toEqual(prices);
  expect(windowFor({ model: "llama3:8b", baseUrl: "http://box:80/v1/chat/completions", models })).toBe(8_000);
  expect(findCatalogueEntry({ model: "llama3:8b", baseUrl: "http://box:8080/v1", models })).toBeUndefined();
  expect(findCatalogueEntry({ model: "llama3:70b", models })).toBeUndefined();
});
