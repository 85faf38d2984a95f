import { mergeRules } from "../harnesses/registry.ts";
import type { Message } from "../messages/message.ts";

const SKILL_LAUNCHES = mergeRules("skillLaunches");

/** The name of the skill that `resultText` announces, as a list of at most one. */
export const findSkillLaunches = (resultText: string): string[] =>
  SKILL_LAUNCHES.flatMap((pattern) => pattern.exec(resultText)?.[1] ?? []);

function findPendingSkills({ parts, pendingSkills = [] }: Message): string[] {
  const names = [...pendingSkills];
  for (const part of parts) {
    if (part.type === "result") names.push(...findSkillLaunches(part.text));
    else if (part.type === "text") names.shift();
  }
  return names;
}

/** Sets `pendingSkills`, because some formats put a skill's body in a message after the result that announces it. */
export function carrySkillLaunches(message: Message, previous: Message | undefined): Message {
  const pendingSkills = previous && message.role !== "assistant" ? findPendingSkills(previous) : [];
  return pendingSkills.join() === (message.pendingSkills ?? []).join() ? message : { ...message, pendingSkills };
}
