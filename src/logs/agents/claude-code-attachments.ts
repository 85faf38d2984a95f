import { asArray, asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import { asText, buildTextPart, type LogMessage } from "./log-format.ts";

/** Attachments that the model never receives, or that only repeat the state of the session. */
const METADATA_TYPE =
  /^hook_(?!additional_context|blocking_error)|_reminder$|^command_permissions$|^(?:token_usage|budget_usd)$/;

const joinLines = (value: unknown): string =>
  typeof value === "string" ? value : asArray(value).map(asText).join("\n");
const addHeading = (heading: string, body: string): string => body && `${heading}\n\n${body}`;

/** The log has the data of these reminders, but not the text that Claude Code renders from it. */
function renderAttachment(attachment: JsonObject): string | undefined {
  const { content } = attachment;
  switch (attachment.type) {
    case "nested_memory":
      return addHeading(`Contents of ${asText(attachment.path)}:`, asText(asJsonObject(content).content ?? content));
    case "skill_listing":
      return addHeading("The following skills are available for use with the Skill tool:", asText(content));
    case "invoked_skills":
      return addHeading(
        "The following skills were invoked in this session:",
        joinLines(asObjects(attachment.skills).map((skill) => skill.content)),
      );
    case "deferred_tools_delta":
      return addHeading(
        "The following deferred tools are now available via ToolSearch:",
        joinLines(attachment.addedNames),
      );
    case "mcp_instructions_delta":
      return addHeading("# MCP Server Instructions", joinLines(attachment.addedBlocks));
    case "hook_additional_context":
      return addHeading(`${asText(attachment.hookName)} hook additional context:`, joinLines(content));
    case "edited_text_file":
      return addHeading(`Note: ${asText(attachment.filename)} was modified:`, asText(attachment.snippet));
    default:
      return METADATA_TYPE.test(asText(attachment.type)) ? "" : undefined;
  }
}

/** An attachment of an unknown type becomes an opaque part, which is reported as omitted. */
export function parseAttachment(record: JsonObject): LogMessage | undefined {
  const attachment = asJsonObject(record.attachment);
  // Newer releases also log the rendered text.
  const renderedText = joinLines(asObjects(record.rendered).map(({ content }) => content));
  if (renderedText.trim()) return { role: "user", parts: [buildTextPart(renderedText)] };
  const text = renderAttachment(attachment);
  if (text === undefined)
    return { role: "user", parts: [{ type: "opaque", json: JSON.stringify({ type: attachment.type }) }] };
  return text ? { role: "user", parts: [buildTextPart(`<system-reminder>\n${text}\n</system-reminder>`)] } : undefined;
}
