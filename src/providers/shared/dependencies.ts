import type { Dependencies, Message } from "../../messages/message.ts";
import {
  asJsonObject,
  asObjects,
  asString,
  isJsonObject,
  type JsonObject,
  mapObjects,
  omitFields,
  updateAtPath,
} from "../../util/json.ts";
import { joinTexts } from "./content.ts";

// Claude's tool references, sources and citations, in each format that can contain them.

const MAX_DEPTH = 4;
const AI_SDK_CITATIONS_PATH = ["providerOptions", "anthropic", "citations"];

const getAiSdkOptions = (block: JsonObject): JsonObject => asJsonObject(asJsonObject(block.providerOptions).anthropic);

/** Visits the blocks of `content`, including those in results. */
function visitBlocks(content: unknown, visitBlock: (block: JsonObject) => void, depth = 0): void {
  if (typeof content !== "object" || depth === MAX_DEPTH) return;
  for (const block of Array.isArray(content) ? content : [content]) {
    if (!isJsonObject(block)) continue;
    visitBlock(block);
    const nested =
      block.content ??
      block.tool_references ??
      asJsonObject(block.toolResult).content ??
      asJsonObject(block.output).value;
    visitBlocks(nested, visitBlock, depth + 1);
  }
}

function getLoadedTools(block: JsonObject): string[] {
  if (block.type === "mcp_tool_listing") return [`mcp:${asString(block.mcp_server_name)}`];
  const { type, tool_name, toolName } = block.type === "custom" ? getAiSdkOptions(block) : block;
  const name = type === "tool_reference" || type === "tool-reference" ? asString(tool_name ?? toolName) : undefined;
  return name ? [name] : [];
}

function getSourceKeys({ type, url, document, searchResult }: JsonObject): string[] {
  if (type === "web_search_result") return [`web:${asString(url)}`];
  if (type === "search_result" || searchResult) return ["search-result"];
  return type === "document" || type === "file" || document ? ["document"] : [];
}

function getCitedKeys(block: JsonObject): string[] {
  const citations =
    block.citations ?? asJsonObject(block.citationsContent).citations ?? getAiSdkOptions(block).citations;
  return asObjects(citations).flatMap(({ type, url, location }) => {
    if (type === "web_search_result_location") return `web:${asString(url)}`;
    const { web, searchResultLocation } = asJsonObject(location);
    if (web) return [];
    return type === "search_result_location" || searchResultLocation ? "search-result" : "document";
  });
}

/** Adds to `message` the dependencies that its native `content` declares. */
export function withDependencies(message: Message, content: unknown): Message {
  if (typeof content !== "object") return message;
  const loadedTools: string[] = [];
  const sourceKeys: string[] = [];
  visitBlocks(content, (block) => {
    loadedTools.push(...getLoadedTools(block));
    sourceKeys.push(...getSourceKeys(block));
  });
  const citedKeys = message.role === "assistant" ? asObjects(content).flatMap(getCitedKeys) : [];
  if (loadedTools.length + sourceKeys.length + citedKeys.length === 0) return message;
  const dependencies = { loadedTools, sourceKeys, citedKeys } satisfies Dependencies;
  const declared = Object.entries(dependencies).filter(([, keys]) => keys.length > 0);
  return { ...message, ...Object.fromEntries(declared) };
}

export function removeCitations(content: unknown): unknown {
  return mapObjects(content, (block) => {
    if (!block.citationsContent)
      return updateAtPath(omitFields(block, ["citations"]), AI_SDK_CITATIONS_PATH, undefined);
    const text = joinTexts(asJsonObject(block.citationsContent).content);
    return text.trim() === "" ? undefined : { text };
  });
}
