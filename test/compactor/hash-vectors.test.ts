// Stored keys and records contain these hashes. The expected values come from the release that defined stored format 1:
// never regenerate them.
import { expect, test } from "vitest";
import { hashMessage } from "../../src/messages/hash-message.ts";
import { hashStrings } from "../../src/util/hash-strings.ts";

const ALL_BYTES = Uint8Array.from({ length: 256 }, (_, byte) => byte);

test.each([
  ["ym0re8kby18pyg5sa6m26p5j", []],
  ["erb11gdrtm8y92k2rxtjt04v", [""]],
  ["pfxg3e91c09zpe983vxy9twb", ["", ""]],
  ["6tt1097req57dyygmw91gzj1", ["a"]],
  ["7zzf2z4ykvk6x8vswgtz9syt", ["ab"]],
  ["zy4gzav1b7c9rjw1s18r7v7t", ["a", "b"]],
  ["2k0wnbh3qyk276fxjzjz0e4m", ["abc"]],
  ["xvs9xs01a8sjqa30jnycswye", ["scope", ""]],
  ["9kgd8mxet7qn1701psfddd89", ["构建 😀"]],
  ["v251me4wxxd0rzwr0pstkth4", ["\ud83d"]],
  ["cc4f0ap2yy4y6f2wmvp4jfdh", ["\0"]],
  ["qhmjnpjv9ehz2xyg6450stnp", ["word ".repeat(10_000)]],
])("hashStrings returns %s", (expected, texts) => {
  expect(hashStrings(texts)).toBe(expected);
});

test.each([
  ["no parts", "fn8pbkbbjjyw1rh6fe0dwxjy", { role: "user", parts: [] }],
  ["system text", "ttxjz7pn9hq08zh8rvy5fnyc", { role: "system", parts: [{ type: "text", text: "Hi" }] }],
  ["user text", "av03z236sk100cc2r527rh36", { role: "user", parts: [{ type: "text", text: "Hi" }] }],
  [
    "a call",
    "3x1mmbnkxs2mar62e8mqjkjn",
    { role: "assistant", parts: [{ type: "call", id: "c1", name: "run", arguments: '{"a":1}' }] },
  ],
  [
    "reasoning and text",
    "n32akt7ym35mq0514k6trkjr",
    {
      role: "assistant",
      parts: [
        { type: "reasoning", text: "Plan" },
        { type: "text", text: "Hi" },
      ],
    },
  ],
  [
    "encrypted reasoning",
    "c6hfsaks1w5f6enq8f6frvav",
    { role: "assistant", parts: [{ type: "reasoning", text: "", encrypted: "Qx" }] },
  ],
  ["an opaque part", "j5z980r7b2kv20tzpypx5w3h", { role: "user", parts: [{ type: "opaque", json: "{}" }] }],
  [
    "base64 media",
    "km5gmdqwytg7chrm7xb0ncfa",
    { role: "user", parts: [{ type: "media", kind: "image", data: "QUJD" }] },
  ],
  [
    "binary media",
    "2f4tawj8f3zc76313z7yas34",
    { role: "user", parts: [{ type: "media", kind: "image", data: ALL_BYTES }] },
  ],
  [
    "referenced media",
    "bem3yvn4kdvxx1xmbfcbcyyx",
    { role: "user", parts: [{ type: "media", kind: "image", reference: "file-1" }] },
  ],
  ["a result", "d5rbjj50m15vtgb5ckkchvmw", { role: "tool", parts: [{ type: "result", callId: "c1", text: "ok" }] }],
  [
    "an error result",
    "j7dsj30w773brdktxh1hf5hp",
    { role: "tool", parts: [{ type: "result", callId: "c1", text: "ok", isError: true }] },
  ],
  [
    "a running result",
    "p36dxxjxzrmj9bq1czmvjag7",
    { role: "tool", parts: [{ type: "result", callId: "c1", text: "ok", running: true }] },
  ],
  [
    "a result with media",
    "zmv4r9fya26hvn9z6z8j3ckz",
    {
      role: "tool",
      parts: [{ type: "result", callId: "c1", text: "ok", media: [{ type: "media", kind: "image", data: "QUJD" }] }],
    },
  ],
])("hashMessage of %s returns %s", (_, expected, message) => {
  expect(hashMessage(message)).toBe(expected);
  expect(hashMessage({ ...message, pinned: true, usage: { inputTokens: 1 } })).toBe(expected);
});
