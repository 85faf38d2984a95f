import { isJsonObject, type JsonObject, omitFields } from "../../util/json.ts";

/** The fields, in lower case without underscores, that contain the conversation or shape one response to it. */
const RESPONSE_FIELD_PATTERN = new RegExp(
  `^(?:${[
    "model|messages|input|contents|system|systeminstruction|instructions|prompt|promptvariables|documents",
    "previousresponseid|conversation|thread|cachedcontent|cachecontrol|contextmanagement|compaction|truncation",
    "continuationtoken|fallbackcredittoken",
    "tools|toolchoice|toolconfig|paralleltoolcalls|functions|functioncall|mcpservers|container|plugins|.*search.*",
    "stream|streamoptions|background.*|include|max.*|min(?:p|tokens)|n|npredict|bestof|stop.*|ignoreeos|seed|speed",
    "temperature|top[apk]|.*penalty|.*logprobs|logitbias|prediction|modalities|audio|echo|strict",
    "text|responseformat|output.*|grammar|jsonschema|guided.*|structuredoutputs|continuefinalmessage|addgenerationprompt",
    "generationconfig|inferenceconfig|additionalmodel.*|.*(?:thinking|reasoning|effort|verbosity).*",
  ].join("|")})$`,
);

/**
 * The fields of a client's request that a summary of its conversation must also have. Gateways define their own fields
 * for routing, data retention and billing, so every unknown field is inherited.
 */
export function pickInheritedFields(body: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(body).flatMap(([field, value]) => {
      const name = field.toLowerCase().replaceAll("_", "");
      if (RESPONSE_FIELD_PATTERN.test(name)) return [];
      // With `prewarm`, the response has no output.
      if (name === "promptcacheoptions" && isJsonObject(value)) return [[field, omitFields(value, ["prewarm"])]];
      return [[field, name === "extrabody" && isJsonObject(value) ? pickInheritedFields(value) : value]];
    }),
  );
}
