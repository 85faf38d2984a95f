import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { loadOptions } from "../../src/config/index.ts";
import { OptionsError } from "../../src/util/errors.ts";

const directory = mkdtempSync(join(tmpdir(), "foldback-config-"));
afterAll(() => rmSync(directory, { recursive: true }));

function loadFromFile(name, content, env = {}) {
  writeFileSync(join(directory, name), content);
  return loadOptions({ file: join(directory, name), env });
}

async function getErrorMessage(promise) {
  const error = await promise.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(OptionsError);
  return error.message.replaceAll(`${directory}/`, "");
}

const TOML = `budget = 64_000
template = """
One
Two"""

[models."my_Model.v2"]
base_url = "http://localhost:8080"
prices = { input = 1, output = 2, cache_read = 0.1 }

[tools.open_ticket]
kind = "read"
`;
const OPTIONS = {
  budget: 64_000,
  template: "One\nTwo",
  models: { "my_Model.v2": { baseUrl: "http://localhost:8080", prices: { input: 1, output: 2, cacheRead: 0.1 } } },
  tools: { open_ticket: { kind: "read" } },
};

describe("a config file", () => {
  test("converts keys to camel case, and preserves model and tool names", async () => {
    expect(await loadFromFile("a.toml", TOML)).toEqual(OPTIONS);
  });

  test("parses identically with a byte-order mark, CRLF and blank lines", async () => {
    expect(await loadFromFile("a.toml", `\ufeff\n\n${TOML}\n`.replaceAll("\n", "\r\n"))).toEqual(OPTIONS);
    expect(await loadFromFile("a.toml", Buffer.from(`\ufeff${TOML}`, "utf16le"))).toEqual(OPTIONS);
    const json = '\ufeff\r\n{\r\n"$schema": "x",\r\n// why\r\n"on_turn_end": true,\r\n}\r\n';
    expect(await loadFromFile("a.json", json)).toEqual({ onTurnEnd: true });
    expect(await loadFromFile("foldbackrc", json)).toEqual({ onTurnEnd: true });
  });

  test("in Forge's layout contributes only its compact table", async () => {
    const forge = `max_tokens = 20480\ntop_k = 30\n[compact]\nmax_tokens = 2000\neviction_window = 0.2
      retention_window = 6\non_turn_end = false\n[reasoning]\nenabled = false`;
    const options = { maxTokens: 2000, evictionWindow: 0.2, retentionWindow: 6, onTurnEnd: false };
    expect(await loadFromFile(".forge.toml", forge)).toEqual(options);
  });

  test.each([
    ["a.toml", "# budget = 1\nwindow = 9\nbudget = 0", 'a.toml:3: Option "budget" must be at least 1, not 0.'],
    ["a.toml", "\nretention_windw = 6", 'a.toml:2: Unknown option "retention_windw".'],
    ["a.toml", "max_tokens = 1\n[compact]\n\nmax_tokens = -1", 'a.toml:4: Option "max_tokens" must be at least 0'],
    ["a.toml", "[models.a]\nwindow = 1\n[models.b]\nwindw = 1", 'a.toml:3: Unknown option "models.b.windw".'],
    ["a.toml", "retention_window = 1\nkeep_recent_messages = 2", 'a.toml:2: Options "retention_window" and "keep_'],
    ["a.toml", "on_turn_end = true\nonTurnEnd = false", "a.toml:2: on_turn_end is set twice"],
    ["a.toml", "window = 1\nbudget = = 2", "a.toml:2: Invalid TOML document"],
    ["a.toml", "budget = 64k\r\n", 'Put text and sizes in quotes, such as "64k".'],
    ["a.toml", "budget = auto", "Put text and sizes in quotes"],
    ["a.toml", 'working_directory = "C:\\Users\\me"', "Put a path with backslashes in single quotes."],
    ["a.toml", Buffer.from("budget = 1", "utf16le"), "a.toml is not UTF-8 text"],
    ["a.toml", Buffer.from('template = "kürzer"', "latin1"), "a.toml is not UTF-8 text"],
    ["a.toml", 'retain_tools = "a,b"', 'must be a list, such as ["a", "b"], not "a,b"'],
    [
      "a.json",
      '{\n"window": 1,\n"evictionWindow": 20}',
      'a.json:3: Option "evictionWindow" must be at most 1, not 20.',
    ],
    ["a.json", '{\n"window": 1\n"budget": 2}', "a.json:3: Invalid JSON document: comma expected"],
    ["a.json", "[]", "a.json must contain an object"],
    ["a.json", "null", "a.json must contain an object"],
    ["a.json", "[".repeat(100_000), "a.json is nested too deeply"],
  ])("is rejected with the error's location (%#)", async (name, content, message) => {
    expect(await getErrorMessage(loadFromFile(name, content))).toContain(message);
  });

  test("that does not exist is named in the error", async () => {
    expect(await getErrorMessage(loadOptions({ file: join(directory, "none.toml") }))).toContain(
      "config file none.toml",
    );
  });
});

describe("the environment", () => {
  test("is parsed according to each option's type", async () => {
    const env = {
      FOLDBACK_BUDGET: "32000\r",
      FOLDBACK_EVICTION_WINDOW: "0.5",
      FOLDBACK_TOKEN_THRESHOLD: "false",
      FOLDBACK_MODEL: "4",
      FOLDBACK_MODELS: '{"local":{"base_url":"http://box"}}',
      FOLDBACK_WINDOW: "",
    };
    expect(await loadOptions({ env })).toEqual({
      budget: 32_000,
      evictionWindow: 0.5,
      tokenThreshold: false,
      model: "4",
      models: { local: { baseUrl: "http://box" } },
    });
  });

  test.each([
    ["BUDGET", "'4k'", { budget: 4000 }],
    ["BUDGET", "AUTO", { budget: "auto" }],
    ["BUDGET", '""', {}],
    ["RETENTION_WINDOW", '"6"', { retentionWindow: 6 }],
    ["RETRIEVAL_TOKENS", "2k", { retrievalTokens: 2000 }],
    ["SUMMARIZE", "False", { summarize: false }],
    ["MODEL", '"gpt-5"', { model: "gpt-5" }],
    ["MODEL", "Auto", { model: "Auto" }],
    ["DROP_TOOLS", `'["Read"]'`, { dropTools: ["Read"] }],
  ])("accepts FOLDBACK_%s=%s", async (name, value, expected) => {
    expect(await loadOptions({ env: { [`FOLDBACK_${name}`]: value } })).toEqual(expected);
  });

  test("overrides the file, under either alias of an option", async () => {
    const env = { FOLDBACK_BUDGET: "2", FOLDBACK_KEEP_RECENT_MESSAGES: "0" };
    const options = await loadFromFile("a.toml", "budget = 1\nwindow = 5\nretention_window = 6", env);
    expect(options).toEqual({ budget: 2, window: 5, keepRecentMessages: 0 });
  });

  test("may contain other variables with the prefix", async () => {
    const names = ["HOME", "REFERENCE", "PORT", "SERVICE_HOST", "SUMMARY_KEY", "TOKEN", "STORE"];
    expect(await loadOptions({ env: Object.fromEntries(names.map((name) => [`FOLDBACK_${name}`, "x"])) })).toEqual({});
  });

  test.each([
    [{ FOLDBACK_BUDGET: "lots" }, 'FOLDBACK_BUDGET: Option "budget" must be a'],
    [{ FOLDBACK_BUGDET: "1" }, "FOLDBACK_BUGDET: Unknown option. Did you mean FOLDBACK_BUDGET?"],
  ])("is rejected with the variable's name (%#)", async (env, message) => {
    expect(await getErrorMessage(loadOptions({ env }))).toContain(message);
  });
});

test("a token count accepts the suffixes k and m", async () => {
  const toml = 'budget = "64k"\nmodel = "8k"\n[models.window]\nwindow = "1.5m"';
  expect(await loadFromFile("sizes.toml", toml, { FOLDBACK_MIN_REMAINING: "16K" })).toEqual({
    budget: 64_000,
    model: "8k",
    models: { window: { window: 1_500_000 } },
    minRemaining: 16_000,
  });
});

test.each([
  ["a.toml", 'budget = "8kb"', /a.toml:1: .*must be a number, or "auto", not "8kb"/],
  ["a.toml", "token_treshold = 1", /Did you mean "token_threshold"/],
  ["forge.yaml", "compact:\n  token_threshold: [5", /forge.yaml:2: Invalid YAML document/],
])("%s with %j names the cause", async (name, content, message) => {
  expect(await getErrorMessage(loadFromFile(name, content))).toMatch(message);
});

describe("Forge's configuration", () => {
  async function loadWithWarnings(name, content, sources = {}) {
    const file = join(directory, name);
    writeFileSync(file, content);
    const warnings = [];
    const options = await loadOptions({ file, env: {}, onWarning: (message) => warnings.push(message), ...sources });
    return { options, warnings: warnings.join("\n") };
  }

  test.each([
    [".forge.toml", "max_tokens = 9000", {}, /: max_tokens\.$/],
    ["copy.toml", "max_tokens = 9000\n[retry]\nmax_attempts = 2", {}, /: max_tokens, retry\.$/],
    ["a.toml", 'preset = "forge"\n[compact]\nsummary_tag = "s"', { preset: "forge" }, /: compact.summary_tag\.$/],
    [
      "forge.yaml",
      "model: big\ncompact:\n  model:\n  prompt: p\n  max_tokens: 70",
      { maxTokens: 70 },
      /model, compact.prompt/,
    ],
    [".forge.toml", "[compact]\nprune_images = true\nmax_tokens = 70", { maxTokens: 70 }, /: compact.prune_images\.$/],
    ["forge.yaml", "# empty", {}, /^$/],
    ["foldback.yml", "budget: 32k\nmodel: small", { budget: 32_000, model: "small" }, /^$/],
  ])("%s with %j loads, and names the keys without an effect", async (name, content, options, warning) => {
    expect(await loadWithWarnings(name, content)).toEqual({ options, warnings: expect.stringMatching(warning) });
  });

  test("FORGE_COMPACT__ variables override the file, under the forge preset only", async () => {
    const file = "[compact]\ntoken_threshold = 1\nturn_threshold = 2";
    const env = {
      FORGE_COMPACT__TOKEN_THRESHOLD: "7000",
      FORGE_COMPACT__ON_TURN_END: "TRUE",
      FORGE_COMPACT__TURN_THRESHOLD: "3",
      FORGE_COMPACT__SUMMARY_TAG: "s",
      FOLDBACK_TURN_THRESHOLD: "4",
    };
    expect(await loadWithWarnings("a.toml", file, { env, preset: "forge" })).toEqual({
      options: { preset: "forge", tokenThreshold: 7000, onTurnEnd: true, turnThreshold: 4 },
      warnings: "FORGE_COMPACT__SUMMARY_TAG has no effect in Foldback.",
    });
    expect((await loadWithWarnings("a.toml", file, { env })).options).toEqual({ tokenThreshold: 1, turnThreshold: 4 });
    const invalidLoad = loadOptions({ env: { FORGE_COMPACT__EVICTION_WINDOW: "2" }, preset: "forge" });
    await expect(invalidLoad).rejects.toThrow(/^FORGE_COMPACT__EVICTION_WINDOW: /);
  });
});
