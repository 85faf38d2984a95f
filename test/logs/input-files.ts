import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { readConversation } from "../../src/logs/index.ts";

export const scratchDirectory = mkdtempSync(join(tmpdir(), "foldback-logs-"));
afterAll(() => rmSync(scratchDirectory, { recursive: true, force: true }));

let fileCount = 0;

export function writeInputFile(content, name = `input-${fileCount++}`) {
  const path = join(scratchDirectory, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export const serializeJsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

export const readAsFile = (content, options?) => readConversation(writeInputFile(content), options);

/** Reads `content` and formats each message as one line, such as `assistant: Looking. read({"path":"a"})`. */
export async function readMessageLines(content) {
  const { request } = await readAsFile(content, { to: "openai-chat", model: "gpt-5" });
  return request.messages.map(({ role, content, tool_calls = [] }) => {
    const texts = Array.isArray(content) ? content.map(({ text, type }) => text ?? `<${type}>`) : [content];
    const calls = tool_calls.map(({ function: call }) => `${call.name}(${call.arguments})`);
    return `${role}: ${[...texts, ...calls].filter(Boolean).join(" ")}`;
  });
}

export const PIXEL_PNG_BASE64 =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
