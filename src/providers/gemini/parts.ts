import type { Part } from "../../messages/message.ts";
import { hasPart } from "../../messages/message.ts";
import {
  asJsonObject,
  asString,
  getFieldText,
  isJsonObject,
  type JsonObject,
  mapObjects,
  omitFields,
  requireObject,
  requireString,
  stringifyField,
  withField,
} from "../../util/json.ts";
import type { BlockSchema } from "../shared/block-schema.ts";
import { PLACEHOLDER_SIGNATURE } from "../shared/constraints.ts";
import {
  type BlockCodec,
  parseContent,
  parseOpaqueBlock,
  parseReasoning,
  parseResult,
  parseText,
} from "../shared/content.ts";
import type { ContentEdit } from "../shared/edit-content.ts";
import { parseMedia } from "../shared/media.ts";

// The REST API accepts each field in camel case or in snake case.

const SIGNATURE_FIELDS = ["thoughtSignature", "thought_signature"];

export const getFunctionCall = (part: JsonObject): unknown => part.functionCall ?? part.function_call;
export const getFunctionResponse = (part: JsonObject): unknown => part.functionResponse ?? part.function_response;
export const findSignatureField = (part: JsonObject): string | undefined =>
  SIGNATURE_FIELDS.find((field) => part[field]);

/** The REST API also accepts a role in any case or an empty one, and a single part instead of an array. */
export function normalizeContent(native: JsonObject): JsonObject {
  const { role, parts } = asJsonObject(native);
  const content = isJsonObject(parts) ? { ...native, parts: [parts] } : native;
  return typeof role === "string" ? withField(content, "role", role.toLowerCase() || "user") : content;
}

/** The parts that are also valid inside a function response or the system instruction. */
export const contentCodec: BlockCodec = {
  buildTextBlock: (text) => ({ text }),
  parseBlock(part): Part[] {
    if (part.text != null) return part.thought ? parseReasoning(part.text) : parseText("text", part.text);
    const file = part.inlineData ?? part.inline_data ?? part.fileData ?? part.file_data;
    if (!file) {
      const rest = omitFields(part, SIGNATURE_FIELDS);
      return part.thought ? parseReasoning("") : Object.keys(rest).length > 0 ? parseOpaqueBlock(rest) : [];
    }
    const { mimeType, mime_type, data, fileUri, file_uri, displayName, display_name } = asJsonObject(file);
    const level = asString(asJsonObject(part.mediaResolution ?? part.media_resolution).level);
    const detail = level?.replace("MEDIA_RESOLUTION_", "").toLowerCase();
    return [
      parseMedia({
        mimeType: mimeType ?? mime_type,
        source: data,
        fileId: fileUri ?? file_uri,
        detail,
        name: displayName ?? display_name,
      }),
    ];
  },
};

export const geminiSchema: BlockSchema = {
  field: "parts",
  resultRole: "user",
  // Vertex AI treats a last content with other parts after its function responses as a model turn, and rejects it.
  allowsTextAfterResults: false,
  buildTextBlock: contentCodec.buildTextBlock,
  parseBlock(part): readonly Part[] {
    if (getFunctionCall(part)) return parseCall(requireObject("functionCall", getFunctionCall(part)));
    if (getFunctionResponse(part))
      return parseFunctionResponse(requireObject("functionResponse", getFunctionResponse(part)));
    return contentCodec.parseBlock(part);
  },
  editResult(part, edit): JsonObject {
    const field = part.functionResponse ? "functionResponse" : "function_response";
    return withField(part, field, editResponse(asJsonObject(part[field]), edit));
  },
  buildErrorResult: ({ id, name }, error) => ({
    functionResponse: { ...(id !== name && { id }), name, response: { error } },
  }),
  removeSignatures(part): JsonObject | undefined {
    const field = findSignatureField(part);
    if (!field) return part;
    if (getFunctionCall(part)) return withField(part, field, PLACEHOLDER_SIGNATURE);
    return contentCodec.parseBlock(part).length > 0 ? omitFields(part, SIGNATURE_FIELDS) : undefined;
  },
};

function parseCall(call: JsonObject): Part[] {
  const name = requireString("functionCall.name", call.name);
  return [
    {
      type: "call",
      id: asString(call.id) || name,
      name,
      arguments: stringifyField("functionCall.args", call.args ?? {}),
    },
  ];
}

function parseFunctionResponse(result: JsonObject): Part[] {
  const name = requireString("functionResponse.name", result.name);
  const { error } = asJsonObject(result.response);
  return parseResult({ callId: asString(result.id) || name, name, ...(Boolean(error) && { isError: true }) }, [
    ...parseText("functionResponse.response", getResponseText(result.response)),
    ...parseContent("functionResponse.parts", result.parts, contentCodec),
  ]);
}

/** Clients wrap a tool's text in an object with a single field, whose name varies. */
function findWrapperField(response: unknown): string | undefined {
  const [field, ...others] = Object.keys(asJsonObject(response));
  const isWrapper = others.length === 0 && /^(output|error|result|content|response|text)$/.test(field ?? "");
  return isWrapper ? field : undefined;
}

function getResponseText(response: unknown): string {
  const wrapperField = findWrapperField(response);
  return getFieldText("functionResponse.response", wrapperField ? asJsonObject(response)[wrapperField] : response);
}

/** A function response's `parts` can contain only media, so `edit.note` is appended to its text. */
function editResponse(result: JsonObject, edit: ContentEdit): JsonObject {
  const field = findWrapperField(result.response) ?? (asJsonObject(result.response).error ? "error" : "output");
  if (edit.kind === "replaceResult") return { ...result, response: { [field]: edit.text } };
  const parts = mapObjects(result.parts, (part) =>
    hasPart(contentCodec.parseBlock(part), "media") ? undefined : part,
  );
  if (parts === result.parts) return result;
  const response = { [field]: `${getResponseText(result.response)}\n${edit.note}` };
  return { ...omitFields(result, ["parts"]), response, ...(Array.isArray(parts) && parts.length > 0 && { parts }) };
}
