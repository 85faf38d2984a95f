export { type Inspection, type InspectOptions, inspect } from "./inspect.ts";
export { type Conversation, type ReadOptions, readConversation, readConversations } from "./read-conversation.ts";
