// The entry point of the dashboard's bundle.
import { render, type VNode } from "preact";
import { Card, PageHeader, Table, Tiles } from "../components/layout.tsx";
import { formatCompact, formatCost, formatCount, formatInteger, formatTime } from "../format-number.ts";
import { useSelection } from "../use-selection.ts";
import type { Tile, ValuePair } from "../view-data.ts";
import { ConversationView } from "./conversation-view.tsx";
import type { ConversationSummary, DashboardState } from "./dashboard-data.ts";
import { useDashboardState } from "./use-dashboard-data.ts";

function buildHeadline({ totalCost: { compacted, uncompacted } }: ConversationSummary, isShadow = false): string {
  const savingPercent = Math.round(100 * (1 - compacted / uncompacted));
  if (!savingPercent) return "No saving in this conversation so far";
  const outcome = `${Math.abs(savingPercent)}% ${savingPercent > 0 ? "less" : "more"}`;
  return isShadow
    ? `With Foldback, this conversation's input would cost ${outcome}`
    : `This conversation's input cost ${outcome} with Foldback`;
}

function buildTiles(conversation: ConversationSummary): Tile[] {
  const { totalCost, costUnit, newestTokens, totalTokens, foldCount, requestCount } = conversation;
  const buildTile = (label: string, pair: ValuePair, formatValue: (value: number) => string): Tile => ({
    label,
    value: formatValue(pair.compacted),
    note: `${formatValue(pair.uncompacted)} without`,
  });
  const costLabel = costUnit === "usd" ? "Estimated input cost" : "Cost in uncached tokens";
  return [
    buildTile(costLabel, totalCost, (cost) => formatCost(cost, costUnit)),
    buildTile("Context now", newestTokens, formatInteger),
    buildTile("Input tokens in all", totalTokens, formatCompact),
    { label: "Folds", value: formatInteger(foldCount), note: `in ${formatCount(requestCount, "request")}` },
  ];
}

function describeState({ conversations, isShadow }: DashboardState): string {
  const requestCount = conversations.reduce((sum, conversation) => sum + conversation.requestCount, 0);
  const counts = `${formatCount(conversations.length, "conversation")} · ${formatCount(requestCount, "request")}`;
  return isShadow ? `${counts} · shadow mode: the figures are what Foldback would do` : counts;
}

function DashboardPage(): VNode {
  const { selection, onSelect } = useSelection();
  const { state, isConnected } = useDashboardState(selection.conversation);
  const conversations = state?.conversations ?? [];
  const selected = conversations.find(({ id }) => id === state?.selected?.id);
  const rows = conversations.map((conversation) => {
    const { id, model, requestCount, foldCount, newestTokens, totalCost, costUnit, updatedAt } = conversation;
    const counts = [requestCount, foldCount, newestTokens.compacted].map(formatInteger);
    const cost = `${formatCost(totalCost.compacted, costUnit)}${costUnit === "usd" ? "" : " tokens"}`;
    return {
      key: id,
      cells: [conversation.title || "Untitled conversation", model, ...counts, cost, formatTime(updatedAt)],
      isSelected: conversation === selected,
      onSelect: () => onSelect({ conversation: id, request: undefined, tab: undefined }),
    };
  });
  const emptyHeadline = conversations.length > 0 ? "That conversation is no longer here" : "Waiting for a request";
  const { storedId } = state?.selected ?? {};
  return (
    <>
      <PageHeader
        product="dashboard"
        subtitle={state ? describeState(state) : ""}
        headline={selected ? buildHeadline(selected, state?.isShadow) : emptyHeadline}
      >
        <p class={`key ${isConnected ? "compacted" : "warning"}`} aria-live="polite">
          {isConnected ? "Live" : "Disconnected: the proxy has stopped or restarted"}
        </p>
      </PageHeader>
      {state && state.unreadRequestCount > 0 && (
        <p class="notice warning">
          Forwarded unchanged and not shown, because the body could not be read:{" "}
          {formatCount(state.unreadRequestCount, "request")}. The proxy's log says why.
        </p>
      )}
      {conversations.length === 0 && (
        <p class="card empty">A conversation appears here when an agent sends it through this proxy.</p>
      )}
      {conversations.length > 0 && (
        <Card title="Conversations">
          <div class="conversations">
            <Table
              headings={["Conversation", "Model", "Requests", "Folds", "Context", "Cost", "Updated"]}
              rows={rows}
            />
          </div>
        </Card>
      )}
      {selected && state?.selected && (
        <>
          <Tiles tiles={buildTiles(selected)} />
          <ConversationView
            key={selected.id}
            conversation={state.selected}
            costUnit={selected.costUnit}
            version={state.version}
            isConnected={isConnected}
            selection={selection}
            onSelect={onSelect}
          />
          <footer>
            Sizes and costs are estimates, of the input only.{" "}
            {storedId && `This conversation's id in the store is ${storedId}.`}
          </footer>
        </>
      )}
    </>
  );
}

render(<DashboardPage />, document.querySelector("main") as HTMLElement);
