import {
  asJsonObject,
  asObjects,
  asString,
  type JsonObject,
  omitFields,
  pickFields,
  stringifyField,
} from "../../util/json.ts";
import type { Format } from "../format.ts";
import { CACHE_MARKERS } from "./content.ts";

type ToolList = ReturnType<Format["parseTools"]>;

/**
 * Parses definitions whose name is a top-level field or is nested under their type. A built-in tool has only a type.
 */
export function parseToolList(tools: unknown): ToolList {
  const definitions = asObjects(tools);
  const billed = definitions.flatMap((tool) => getBilledDefinition(tool) ?? []);
  return {
    text: billed.length > 0 ? stringifyField("tools", billed) : "",
    names: getToolNames(tools),
  };
}

/** Includes deferred tools and the members of namespaces. */
export function getToolNames(tools: unknown): string[] {
  return asObjects(tools)
    .flatMap((tool) => [tool, ...getNamespaceMembers(tool)])
    .flatMap((tool) => findToolName(tool) ?? []);
}

function getNamespaceMembers({ type, tools }: JsonObject): JsonObject[] {
  return type === "namespace" ? asObjects(tools) : [];
}

function isDeferred({ defer_loading, deferLoading, providerOptions }: JsonObject): boolean {
  const providers = Object.values(asJsonObject(providerOptions));
  return (defer_loading ?? deferLoading) === true || providers.some((options) => asJsonObject(options).deferLoading);
}

/** Until a search loads a deferred tool, OpenAI bills its name and description, or only its namespace's; Claude, nothing. */
function getBilledDefinition(tool: JsonObject): JsonObject | undefined {
  if (tool.type === "namespace")
    return { ...tool, tools: getNamespaceMembers(tool).filter((member) => !isDeferred(member)) };
  if (!isDeferred(tool)) return omitFields(tool, CACHE_MARKERS);
  const isOpenAi = ["function", "custom", "mcp"].includes(asString(tool.type) ?? "") && !tool.input_schema;
  return isOpenAi && !asJsonObject(tool.providerOptions).anthropic
    ? pickFields(tool, ["name", "description", "server_label", "server_description"])
    : undefined;
}

function findToolName(tool: JsonObject): string | undefined {
  const type = asString(tool.type);
  return asString(tool.name) ?? asString(asJsonObject(tool[type ?? "function"]).name) ?? type;
}

/** `schema` is a JSON Schema, a wrapper of one, or a validator (such as Zod's) that can generate one. */
export function getJsonSchema(schema: unknown): unknown {
  try {
    const resolved = asJsonObject(typeof schema === "function" && !("~standard" in schema) ? schema() : schema);
    const { input } = asJsonObject(asJsonObject(resolved["~standard"]).jsonSchema);
    return typeof input === "function" ? input({ target: "draft-07" }) : (resolved.jsonSchema ?? resolved);
  } catch {
    // The schema is only used to count tokens. Reporting an invalid schema is left to the framework.
    return undefined;
  }
}
