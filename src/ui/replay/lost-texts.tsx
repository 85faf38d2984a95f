import type { VNode } from "preact";
import { Card } from "../components/layout.tsx";
import { PagedList } from "../components/paged-list.tsx";
import { formatInteger } from "../format-number.ts";
import type { SelectionProps } from "../use-selection.ts";
import type { LostText } from "./replay-data.ts";

const GROUPS: readonly { kind: LostText["kind"]; title: string; description: string }[] = [
  { kind: "names", title: "Names", description: "that the next tool call reused" },
  { kind: "lines", title: "Lines", description: "that the next tool call copied" },
  { kind: "userMessages", title: "User messages", description: "of 20 to 1,000 characters, cut or gone" },
];

interface LostTextsProps extends Pick<SelectionProps, "onSelect"> {
  readonly lostTexts: readonly LostText[];
}

export function LostTexts({ lostTexts, onSelect }: LostTextsProps): VNode {
  function showText({ text, requestIndex }: LostText): void {
    // The metrics are case-sensitive: `userId` is lost even if `UserId` was sent.
    onSelect({ request: String(requestIndex + 1), search: text, matchCase: "true", tab: undefined });
    document.getElementById("request")?.focus();
  }
  const renderItem = (lostText: LostText): VNode => (
    <li key={lostText.text}>
      <button type="button" class="lost" onClick={() => showText(lostText)}>
        <span>{lostText.text}</span> <small>request {formatInteger(lostText.requestIndex + 1)}</small>
      </button>
    </li>
  );
  const note =
    lostTexts.length > 0
      ? "Each is listed at the first request that lacked it. Select one to find its original."
      : "Nothing: each request had the names and lines that its response reused, and the user's messages of 20 to 1,000 characters.";
  return (
    <Card title="What was lost" aside={<p>{note}</p>}>
      {lostTexts.length > 0 && (
        <div class="losses">
          {GROUPS.map(({ kind, title, description }) => {
            const items = lostTexts.filter((lostText) => lostText.kind === kind);
            return (
              <div key={kind}>
                <h3>
                  {title} <small>{`${description}: ${formatInteger(items.length)}`}</small>
                </h3>
                <PagedList label={title} items={items} pageSize={50} emptyText="None." renderItem={renderItem} />
              </div>
            );
          })}
        </div>
      )}
    </Card>
  );
}
