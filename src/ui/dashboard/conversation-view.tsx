import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { SegmentedControl } from "../components/layout.tsx";
import { RequestInspector } from "../components/request-inspector.tsx";
import { sumTokens } from "../components/size-bars.tsx";
import { Timeline } from "../components/timeline.tsx";
import { formatInteger, formatTime } from "../format-number.ts";
import { parseIndex, type SelectionProps } from "../use-selection.ts";
import { buildUnchangedRows, type CostUnit } from "../view-data.ts";
import type { AttemptSummary, DashboardState } from "./dashboard-data.ts";
import { type LoadedAttempt, useAttempt } from "./use-dashboard-data.ts";

function describeOutcome({ status, retryReason, inputTokens, cachedTokens }: AttemptSummary): string {
  if (status === undefined) return "Waiting for the response.";
  if (status === 0) return "There was no response.";
  if (retryReason) return `The provider rejected it (status ${status}, ${retryReason}), so the proxy sent another.`;
  if (inputTokens === undefined) return `Status ${status}.`;
  const cached = cachedTokens ? `, ${formatInteger(cachedTokens)} of them cached` : "";
  return `Status ${status}. The provider counted ${formatInteger(inputTokens)} input tokens${cached}.`;
}

function AttemptNotice({ attempt }: { readonly attempt: AttemptSummary }): VNode {
  const { mode, sentAt, status = 200, retryReason, warnings } = attempt;
  const isWarning = mode === "fallback" || status === 0 || status >= 400 || retryReason || warnings.length > 0;
  return (
    <p class={isWarning ? "notice warning" : "notice"}>
      {mode === "fallback" ? "Compaction failed, so it was sent unchanged" : "Sent"} at {formatTime(sentAt)}.{" "}
      {describeOutcome(attempt)} {warnings.length > 0 && `Warnings: ${warnings.join(", ")}.`}
    </p>
  );
}

interface AttemptProps extends SelectionProps {
  readonly summary: AttemptSummary;
  readonly loaded: LoadedAttempt;
}

function AttemptView({ summary, loaded, ...selectionProps }: AttemptProps): VNode {
  const [view, setView] = useState("sent");
  const isShadow = summary.mode === "shadow";
  const showsHistory = isShadow && view === "sent";
  const tokenCount = showsHistory ? summary.tokens.uncompacted : summary.tokens.compacted;
  const detail = useMemo(() => {
    const { fields, history } = loaded.detail;
    const rows = showsHistory ? buildUnchangedRows(history) : loaded.detail.rows;
    // A message's count is an estimate, and the request's count is calibrated to the provider.
    const estimate = sumTokens(rows.map(({ message }) => message)) + (fields?.tokenCount ?? 0);
    return { ...loaded.detail, rows, tokenScale: loaded.isComplete ? tokenCount / estimate : 1 };
  }, [loaded, showsHistory, tokenCount]);
  const options = [
    { value: "sent", content: "As sent, unchanged" },
    { value: "planned", content: "As Foldback would send it" },
  ];
  return (
    <>
      {isShadow && <SegmentedControl label="Shadow mode" options={options} value={view} onChange={setView} />}
      <RequestInspector
        summary={{ ...summary, tokens: { ...summary.tokens, compacted: tokenCount } }}
        detail={detail}
        sentLabel={isShadow && !showsHistory ? "Would be sent" : "Sent"}
        {...selectionProps}
      />
    </>
  );
}

interface ConversationProps extends SelectionProps {
  readonly conversation: NonNullable<DashboardState["selected"]>;
  readonly costUnit: CostUnit;
  readonly version: number;
  readonly isConnected: boolean;
}

/** Follows the newest request unless the selection names one. */
export function ConversationView(props: ConversationProps): VNode {
  const { conversation, costUnit, version, isConnected, selection, onSelect } = props;
  const { id, firstNumber, attempts } = conversation;
  const selectedIndex = parseIndex(String(Number(selection.request) - firstNumber + 1), attempts.length);
  const number = firstNumber + (selectedIndex ?? attempts.length - 1);
  const loaded = useAttempt(id, number, version);
  // The heading names the request that is displayed, which is the previous one while another is loading.
  const index = Math.max(0, (loaded?.number ?? number) - firstNumber);
  const summary = attempts[index];
  const followButton = selectedIndex !== undefined && (
    <button type="button" class="button" onClick={() => onSelect({ request: undefined, tab: undefined })}>
      Follow the newest
    </button>
  );
  return (
    <Timeline
      requests={attempts}
      firstNumber={firstNumber}
      costUnit={costUnit}
      selectedIndex={index}
      onSelect={(request) => onSelect({ conversation: id, request })}
      controls={followButton}
    >
      {!isConnected && loaded?.number !== number && (
        <p class="notice warning">
          Request {formatInteger(number)} cannot be loaded, because the proxy is disconnected.
        </p>
      )}
      {summary && <AttemptNotice attempt={summary} />}
      {!loaded && isConnected && <p class="empty">Loading the messages…</p>}
      {summary && loaded && <AttemptView summary={summary} loaded={loaded} selection={selection} onSelect={onSelect} />}
    </Timeline>
  );
}
