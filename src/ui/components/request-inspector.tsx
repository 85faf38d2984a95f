import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatCount, formatInteger } from "../format-number.ts";
import {
  buildSearchPattern,
  containsMatch,
  findVerdict,
  type ListItem,
  listRequestItems,
  type SearchVerdict,
} from "../search-request.ts";
import type { SelectionProps } from "../use-selection.ts";
import type { RequestDetail, RequestSummary } from "../view-data.ts";
import { SegmentedControl } from "./layout.tsx";
import { MessageRow, ScrollingMessage } from "./message-row.tsx";
import { PagedList } from "./paged-list.tsx";
import { SizeBars, sumTokens } from "./size-bars.tsx";

type Tab = "digest" | "folded" | "clipped" | "inserted";

const TABS: Readonly<Record<Tab, { readonly label: string; readonly emptyText: string }>> = {
  digest: { label: "Digest", emptyText: "This request has no digest." },
  folded: { label: "Folded", emptyText: "No message is folded." },
  clipped: { label: "Clipped", emptyText: "No message is clipped." },
  inserted: { label: "Inserted", emptyText: "No excerpt or repair is inserted." },
};

const VERDICTS: Readonly<Record<SearchVerdict, { title: string; text: string; className: string; tab?: Tab }>> = {
  kept: { title: "Kept", text: "It is in a message of this request.", className: "kept" },
  digest: { title: "In the digest", text: "The digest contains it.", className: "digest", tab: "digest" },
  insertion: { title: "Retrieved", text: "An inserted excerpt quotes it.", className: "insertion", tab: "inserted" },
  recallable: {
    title: "Recallable only",
    text: "It is not in this request. The recall tool can read it.",
    className: "edited",
    tab: "folded",
  },
  omitted: { title: "Not sent", text: "It is only in the agent's history.", className: "edited", tab: "folded" },
  absent: { title: "Not found", text: "It is not in the conversation up to this request.", className: "folded" },
};

interface InspectorProps extends SelectionProps {
  readonly summary: RequestSummary;
  readonly detail: RequestDetail;
  readonly sentLabel?: string;
  /** Searches the whole conversation, for text that this request's history lacks. */
  readonly findFirstRequestNumber?: (pattern: RegExp) => number | undefined;
}

/** Shows what one request contained, and what was folded, clipped and inserted to make it. */
export function RequestInspector(props: InspectorProps): VNode {
  const { summary, detail, sentLabel = "Sent", selection, onSelect } = props;
  const matchesCase = selection.matchCase === "true";
  const { tokenScale } = detail;
  const items = useMemo(() => listRequestItems(detail), [detail]);
  const pattern = useMemo(() => buildSearchPattern(selection.search, matchesCase), [selection.search, matchesCase]);
  const { lists, verdict } = useMemo(() => {
    const filterItems = (all: readonly ListItem[], searchesOriginals = false): readonly ListItem[] =>
      pattern
        ? all.filter(({ message, originals }) =>
            [message, ...(searchesOriginals ? originals : [])].some((other) => containsMatch(other, pattern)),
          )
        : all;
    const sent = filterItems(items.sent);
    const clipped = items.sent.filter(({ source, message }) => source === "edited" && message.hasClipMarker);
    return {
      lists: {
        sent,
        digest: sent.filter(({ source }) => source === "digest"),
        folded: filterItems(items.folded),
        clipped: filterItems(clipped, true).toReversed(),
        inserted: sent.filter(({ source }) => source === "insertion" || source === "repair"),
      },
      verdict: pattern && VERDICTS[findVerdict(detail, items, pattern)],
    };
  }, [items, pattern]);
  const laterNumber = pattern && verdict === VERDICTS.absent ? props.findFirstRequestNumber?.(pattern) : undefined;

  const allTabs = Object.keys(TABS) as Tab[];
  const preferredTabs = [verdict?.tab ?? [], summary.isClip && !summary.isFold ? ("clipped" as const) : [], allTabs];
  const tab =
    allTabs.find((name) => name === selection.tab) ??
    preferredTabs.flat().find((name) => lists[name].length > 0) ??
    "folded";
  const [digest] = lists.digest;
  const renderList = (name: Tab | "sent", label: string, emptyText: string): VNode => (
    <PagedList
      key={name}
      label={label}
      items={lists[name]}
      pageSize={name === "sent" ? 500 : 100}
      emptyText={pattern ? "No match." : emptyText}
      renderItem={(item) => (
        <MessageRow
          key={item.key}
          item={item}
          pattern={pattern}
          tokenScale={tokenScale}
          isInitiallyOpen={(name === "clipped" || name === "inserted") && lists[name].length === 1}
        />
      )}
    />
  );
  const sentTokenCount = tokenScale * sumTokens(items.sent.map(({ message }) => message));
  const tabOptions = allTabs.map((value) => ({
    value,
    content: (
      <>
        {TABS[value].label} <small>{formatInteger(lists[value].length)}</small>
      </>
    ),
  }));
  return (
    <>
      <SizeBars items={items} tokens={summary.tokens} sentLabel={sentLabel} />
      <search>
        <div>
          <input
            type="search"
            aria-label="Search this request and its history"
            placeholder="Find an instruction or a file name"
            value={selection.search ?? ""}
            onInput={({ currentTarget }) => onSelect({ search: currentTarget.value, tab: undefined })}
          />
          <label>
            <input
              type="checkbox"
              checked={matchesCase}
              onChange={() => onSelect({ matchCase: matchesCase ? undefined : "true", tab: undefined })}
            />
            Match case
          </label>
        </div>
        <p role="status">
          {verdict && <b class={`badge ${verdict.className}`}>{verdict.title}</b>} {verdict?.text}{" "}
          {laterNumber && (
            <button type="button" class="link" onClick={() => onSelect({ request: String(laterNumber) })}>
              It first appears in request {formatInteger(laterNumber)}.
            </button>
          )}
        </p>
      </search>
      <div class="panes">
        <div>
          <header>
            <h3>{sentLabel}</h3>
            <small>
              {pattern && `${formatInteger(lists.sent.length)} matching · `}
              {formatCount(detail.rows.length, "message")} · {formatInteger(sentTokenCount)} tokens
            </small>
          </header>
          {renderList("sent", sentLabel, "This request has no messages.")}
        </div>
        {detail.rows.some(({ source }) => source === "unknown") ? (
          <p class="empty">This compactor returns no manifest, so the origin of each message is unknown.</p>
        ) : (
          <div>
            <header>
              <SegmentedControl
                label="Changes"
                options={tabOptions}
                value={tab}
                onChange={(tab) => onSelect({ tab })}
              />
            </header>
            {tab === "digest" && digest ? (
              <ScrollingMessage className="pane" label="Digest" message={digest.message} pattern={pattern} />
            ) : (
              renderList(tab, TABS[tab].label, TABS[tab].emptyText)
            )}
          </div>
        )}
      </div>
    </>
  );
}
