import {
  asArray,
  asJsonObject,
  asString,
  isJsonObject,
  type JsonObject,
  omitFields,
  pickFields,
  requireObject,
} from "../../util/json.ts";

// A LangChain message is a class instance, a dict with a `type` or a `role`, a serialized constructor, a stored `{
// type, data }`, a `[type, content]` pair or a string. Other modules use only its type and its fields.

interface UnpackedMessage {
  readonly type: unknown;
  readonly fields: JsonObject;
}

const CLASS_NAMES = { human: "HumanMessage", ai: "AIMessage", tool: "ToolMessage" };
type MessageType = keyof typeof CLASS_NAMES;

const isInstance = (native: unknown): boolean => typeof asJsonObject(native).getType === "function";
const isSerialized = (native: JsonObject): boolean => native.type === "constructor";
const isStored = (native: JsonObject): boolean => isJsonObject(native.data) && native.content === undefined;

export function unpackMessage(native: unknown): UnpackedMessage {
  if (typeof native === "string") return { type: "human", fields: { content: native } };
  if (Array.isArray(native)) return { type: native[0], fields: { content: native[1] } };
  const message = requireObject("The message", native);
  const fields = isSerialized(message)
    ? asJsonObject(message.kwargs)
    : isStored(message)
      ? asJsonObject(message.data)
      : message;
  const type = isSerialized(message)
    ? asString(asArray(message.id).at(-1))
        ?.replace(/Message(Chunk)?$/, "")
        .toLowerCase()
    : (message.type ?? message.role);
  return { type: type === "generic" || type === "chat" ? fields.role : type, fields };
}

/** Returns a message of the same representation and class as `native`, with `changes` applied. */
export function updateMessage(native: unknown, changes: JsonObject): unknown {
  const { type, fields } = unpackMessage(native);
  if (Object.entries(changes).every(([field, value]) => fields[field] === value)) return native;
  if (!isJsonObject(native)) return [type, changes.content];
  if (isSerialized(native)) return { ...native, kwargs: { ...fields, ...changes } };
  if (isStored(native)) return { ...native, data: { ...fields, ...changes } };
  if (!isInstance(native)) return { ...native, ...changes };
  // Copies the instance, because the constructor would process the content again. `lc_kwargs` is what is serialized.
  const lc_kwargs = {
    ...omitFields(asJsonObject(native.lc_kwargs), ["contentBlocks", "content_blocks"]),
    content: native.content,
    ...changes,
  };
  return Object.assign(Object.create(Object.getPrototypeOf(native)), native, changes, { lc_kwargs });
}

/** Creates a message in the same representation as `template`. */
export function createMessage(type: MessageType, fields: JsonObject, template: unknown): unknown {
  const templateFields = asJsonObject(template);
  if (isInstance(template)) return createInstance(type, fields, templateFields);
  if (isSerialized(templateFields))
    return { lc: 1, type: "constructor", id: ["langchain_core", "messages", CLASS_NAMES[type]], kwargs: fields };
  if (isStored(templateFields)) return { type, data: fields };
  if (templateFields.type !== undefined) return { type, ...fields };
  return { role: { human: "user", ai: "assistant", tool: "tool" }[type], ...fields };
}

/**
 * LangChain is not imported, so the class is derived from the base class of `template`. LangChain identifies its
 * messages by their `type` and a shared symbol, also in `instanceof`.
 */
function createInstance(type: MessageType, fields: JsonObject, template: JsonObject): unknown {
  let base = Object.getPrototypeOf(template);
  while (!Object.hasOwn(base, "getType")) base = Object.getPrototypeOf(base);
  return new (getMessageClass(type, base.constructor))({ ...fields });
}

type MessageClass = new (fields: JsonObject) => object;

const subclassesByBase = new WeakMap<MessageClass, Partial<Record<MessageType, MessageClass>>>();

function getMessageClass(type: MessageType, Base: MessageClass): MessageClass {
  const classes = subclassesByBase.getOrInsert(Base, {});
  classes[type] ??= class extends Base {
    static lc_name = (): string => CLASS_NAMES[type];
    readonly type = type;

    constructor(fields: JsonObject) {
      super(fields);
      Object.assign(this, pickFields(fields, ["tool_call_id", "status", "tool_calls"]));
    }

    get lc_aliases(): JsonObject {
      return { tool_call_id: "tool_call_id", tool_calls: "tool_calls" };
    }
  };
  return classes[type];
}
