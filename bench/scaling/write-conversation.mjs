import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readConversation } from "../../dist/logs/index.js";
import { generateConversation } from "../support/conversation.mjs";
import { createTemporaryDirectory } from "../support/temporary-directory.mjs";
import { getMessages } from "./drivers/body.mjs";

const STEADY_REQUEST_COUNT = 15;
const directory = createTemporaryDirectory();

async function convertMessages(messages, format) {
  const path = join(directory, "chat.json");
  writeFileSync(path, JSON.stringify({ model: "gpt-5", messages }));
  return (await readConversation(path, { to: format })).request;
}

/** Returns the path of `{ bodyJson, stepJsons }`. They are JSON strings, so that sessions share no parsed objects. */
export async function writeConversation({ format, shape, messageCount, seed = 1 }) {
  const path = join(directory, `${format}-${shape}-${messageCount}-${seed}.json`);
  if (existsSync(path)) return path;
  const { messages, generateStep } = generateConversation({ shape, messageCount, seed });
  const stepJsons = [];
  while (stepJsons.length < STEADY_REQUEST_COUNT) {
    // Some formats require a user message first.
    const body = await convertMessages([{ role: "user", content: "Go." }, ...generateStep()], format);
    stepJsons.push(JSON.stringify(getMessages(body).slice(1)));
  }
  writeFileSync(path, JSON.stringify({ bodyJson: JSON.stringify(await convertMessages(messages, format)), stepJsons }));
  return path;
}
