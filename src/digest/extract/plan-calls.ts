import type { CallPart } from "../../messages/message.ts";
import { isJsonObject, type JsonObject } from "../../util/json.ts";
import { getArgumentText, parseArguments } from "./call-arguments.ts";
import { parseJsonContainer } from "./json.ts";
import { memoizeWeakly } from "./memoize-weakly.ts";
import { abbreviateText, splitLines } from "./text.ts";
import { splitWords } from "./tool-verbs.ts";

export interface PlanItem {
  /** The tool's own value, such as `pending` or `completed`. */
  readonly status: string;
  readonly text: string;
  readonly description?: string;
}

type ItemUpdate = Partial<PlanItem> & { readonly id?: string };

interface PlanCall {
  readonly items: readonly ItemUpdate[];
  /** `replace` sets the whole list, `merge` changes the listed items, and `single` adds or changes one item. */
  readonly mode: "replace" | "merge" | "single";
}

export interface PlanUpdate {
  readonly call: PlanCall;
  readonly resultText: string;
}

const MAX_ITEM_LENGTH = 300;
const MAX_DESCRIPTION_LENGTH = 600;
const CHECKLIST_ITEM = /^\s{0,20}(?:[-*] |\d{1,4}[.)] )?\[([ xX~-])\] (.+)/;
const LISTED_TASK = /^#([\w-]{1,40}) \[(\w{1,20})\] (.+)/gm;
const CHECKBOX_STATUSES: Readonly<Record<string, string>> = { " ": "pending", x: "completed", X: "completed" };
const STATUSES_BY_VERB = new Map(
  Object.entries({
    complete: "completed",
    done: "completed",
    start: "in_progress",
    remove: "deleted",
    delete: "deleted",
  }),
);

function parseItem(fields: JsonObject, isListElement: boolean): ItemUpdate {
  const readField = (length: number, ...values: unknown[]): string =>
    abbreviateText(values.map(getArgumentText).find(Boolean) ?? "", length);
  const title = readField(
    MAX_ITEM_LENGTH,
    fields.content,
    fields.step,
    fields.subject,
    fields.title,
    fields.task,
    fields.text,
  );
  const details = readField(MAX_DESCRIPTION_LENGTH, fields.description, fields.details);
  const [text, description] = title || !isListElement ? [title, details] : [details, ""];
  const isDone = fields.done ?? fields.completed;
  const status = readField(
    20,
    fields.status,
    fields.state,
    typeof isDone === "boolean" && (isDone ? "completed" : "pending"),
  );
  const id = readField(40, fields.taskId, fields.task_id, fields.id);
  return { ...(id && { id }), ...(status && { status }), ...(text && { text }), ...(description && { description }) };
}

function parseChecklist(text: string): JsonObject[] {
  return splitLines(text).flatMap((line) => {
    const [, mark = "", content] = CHECKLIST_ITEM.exec(line) ?? [];
    return content ? { content, status: CHECKBOX_STATUSES[mark] ?? "in_progress" } : [];
  });
}

/** The elements of the argument that is an array, a serialized array or a Markdown checklist. */
function findItemList(args: JsonObject): unknown[] | undefined {
  const todos = args.todos ?? args.todoList ?? args.todo_list ?? args.task_list ?? args.content;
  const parsedTodos = typeof todos === "string" ? (parseJsonContainer(todos) ?? parseChecklist(todos)) : todos;
  const hasNoItems = typeof todos === "string" && Array.isArray(parsedTodos) && parsedTodos.length === 0;
  return [!hasNoItems && parsedTodos, args.plan, args.items, args.steps, args.tasks].find(Array.isArray);
}

const parseListElement = (item: unknown): ItemUpdate => parseItem(isJsonObject(item) ? item : { content: item }, true);

/** Whether `args` has a list whose first element is a to-do item. */
export const hasPlanItems = (args: JsonObject): boolean => parseListElement(findItemList(args)?.[0]).text !== undefined;

export const parsePlanCall = memoizeWeakly((call: CallPart): PlanCall => {
  const args = parseArguments(call);
  const list = findItemList(args);
  const [verb = ""] = splitWords(getArgumentText(args.action ?? args.operation) || call.name);
  if (!list) return { items: [parseItem({ status: STATUSES_BY_VERB.get(verb), ...args }, false)], mode: "single" };
  const items = list.map(parseListElement);
  return {
    items,
    mode:
      args.merge === true || verb === "add" || verb === "append" || items.some(({ id, text }) => id && !text)
        ? "merge"
        : "replace",
  };
});

/** The tasks that a result lists. Another session or agent may have created or changed them. */
function parseListedTasks(resultText: string): PlanCall | undefined {
  const items = [...resultText.matchAll(LISTED_TASK)].map(([, id, status, text]) =>
    parseItem({ id, status, text }, true),
  );
  return items.length > 0 ? { items, mode: "merge" } : undefined;
}

/** Applies `updates`, oldest first, to an empty plan. The id of a single new item is read from `resultText`. */
export function applyPlanUpdates(updates: readonly PlanUpdate[]): PlanItem[] {
  const items = new Map<string, PlanItem & { readonly prefix: string }>();
  for (const { call: sentCall, resultText } of updates) {
    const isQuery = sentCall.mode === "single" && Object.keys(sentCall.items[0] ?? {}).length === 0;
    const call = (isQuery && parseListedTasks(resultText)) || sentCall;
    if (call.mode === "replace") items.clear();
    for (const { id, ...fields } of call.items) {
      const isSingle = call.mode === "single";
      const returnedId = isSingle ? /(?:#|"id": ?"?)([\w-]{1,40})/.exec(resultText.slice(0, 100))?.[1] : undefined;
      const key = id ?? returnedId ?? (call.mode === "merge" ? `${fields.text}` : String(items.size + 1));
      // The agent needs an item's id to update it.
      const prefix = (isSingle && (id ?? returnedId)) || (id && call.mode === "merge") ? `#${key} ` : "";
      const item = { status: "pending", text: "", prefix, ...items.get(key), ...fields };
      if (item.status === "deleted") items.delete(key);
      else if (item.text)
        items.set(key, { ...item, prefix: item.prefix || (id && !/^\d+$/.test(id) ? `#${id} ` : "") });
    }
  }
  return [...items.values()].map(({ prefix, ...item }) => ({ ...item, text: prefix + item.text }));
}
