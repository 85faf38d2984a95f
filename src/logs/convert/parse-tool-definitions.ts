import type { ToolDefinition } from "../../providers/format.ts";
import { asArray, asJsonObject, asString, isJsonObject, type JsonObject } from "../../util/json.ts";

/** Parses the function tools of any format. A provider's built-in tools have no schema and are skipped. */
export function parseToolDefinitions(tools: unknown): ToolDefinition[] {
  if (!isJsonObject(tools)) return asArray(tools).map(asJsonObject).flatMap(parseToolEntry);
  // The AI SDK keys tools by name, and Bedrock nests them in its tool configuration.
  return parseToolDefinitions(
    tools.tools ?? Object.entries(tools).map(([name, tool]) => ({ name, ...asJsonObject(tool) })),
  );
}

function parseToolEntry(entry: JsonObject): ToolDefinition[] {
  if (entry.functionDeclarations || entry.function_declarations) {
    return parseToolDefinitions(entry.functionDeclarations ?? entry.function_declarations);
  }
  const tool = asJsonObject(entry.function ?? entry.toolSpec ?? entry);
  const name = asString(tool.name);
  const schemaField =
    tool.parameters ?? tool.input_schema ?? tool.inputSchema ?? tool.parametersJsonSchema ?? tool.schema;
  const schema = asJsonObject(schemaField).json ?? asJsonObject(schemaField).jsonSchema ?? schemaField;
  if (!name || (!schema && (entry.type ?? "function") !== "function")) return [];
  const parameters = isJsonObject(schema) ? lowercaseSchemaTypes(schema) : { type: "object", properties: {} };
  return [{ name, description: asString(tool.description) || name, parameters }];
}

/** Gemini writes a schema's types in upper case. */
function lowercaseSchemaTypes(schema: JsonObject): JsonObject {
  if (schema.type !== "OBJECT") return schema;
  return JSON.parse(JSON.stringify(schema), (key, value) =>
    key === "type" ? (asString(value)?.toLowerCase() ?? value) : value,
  );
}
