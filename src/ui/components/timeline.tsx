import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCompact, formatCost, formatInteger } from "../format-number.ts";
import type { CostUnit, RequestSummary } from "../view-data.ts";
import { Chart } from "./chart.tsx";
import { Card } from "./layout.tsx";

interface StepperProps {
  readonly noun: string;
  /** The indexes of the requests that the buttons select, in ascending order. */
  readonly indexes: readonly number[];
  readonly selectedIndex: number;
  readonly onSelect: (index: number) => void;
  readonly children?: ComponentChildren;
}

function Stepper({ noun, indexes, selectedIndex, onSelect, children }: StepperProps): VNode | null {
  if (indexes.length === 0) return null;
  const renderButton = (direction: string, path: string, index: number | undefined): VNode => (
    <button
      type="button"
      aria-label={`${direction} ${noun.toLowerCase()}`}
      disabled={index === undefined}
      onClick={() => onSelect(index ?? selectedIndex)}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={path} />
      </svg>
    </button>
  );
  const position = indexes.indexOf(selectedIndex) + 1;
  const count = formatInteger(indexes.length);
  const previousIndex = indexes.findLast((index) => index < selectedIndex);
  const nextIndex = indexes.find((index) => index > selectedIndex);
  return (
    <div class="stepper">
      {renderButton("Previous", "m10 3-5 5 5 5", previousIndex)}
      {children ?? <span>{position > 0 ? `${noun} ${position} of ${count}` : `${noun}s: ${count}`}</span>}
      {renderButton("Next", "m6 3 5 5-5 5", nextIndex)}
    </div>
  );
}

/** Commits on Enter or on blur, so that a render never replaces a partly typed number. */
function RequestNumberInput({ value, onChange }: { value: number; onChange: (value: number) => void }): VNode {
  const [draft, setDraft] = useState<string>();
  return (
    <label>
      Request
      <input
        type="number"
        value={draft ?? value}
        onInput={({ currentTarget }) => setDraft(currentTarget.value)}
        onChange={({ currentTarget }) => {
          if (currentTarget.value !== "") onChange(currentTarget.valueAsNumber);
          setDraft(undefined);
        }}
      />
    </label>
  );
}

interface TimelineProps {
  readonly requests: readonly RequestSummary[];
  /** The number of the request at index 0. */
  readonly firstNumber?: number;
  readonly costUnit: CostUnit;
  readonly selectedIndex: number;
  /** Receives the number of a request. */
  readonly onSelect: (request: string) => void;
  readonly controls?: ComponentChildren;
  /** The details of the selected request. */
  readonly children: ComponentChildren;
}

/** The charts of one conversation, and the controls that select one of its requests. */
export function Timeline(props: TimelineProps): VNode {
  const { requests, firstNumber = 1, costUnit, selectedIndex, children } = props;
  const series = useMemo(
    () => ({
      tokens: requests.map(({ tokens }) => tokens),
      costs: requests.map(({ cumulativeCost }) => cumulativeCost),
      foldIndexes: requests.flatMap(({ isFold }, index) => (isFold ? index : [])),
      clipIndexes: requests.flatMap(({ isClip }, index) => (isClip ? index : [])),
    }),
    [requests],
  );
  const { tokenLimit, error } = requests[selectedIndex] ?? {};
  const lastNumber = firstNumber + requests.length - 1;
  const selectNumber = (number: number): void =>
    props.onSelect(String(Math.max(firstNumber, Math.min(lastNumber, Math.round(number) || 0))));
  const cursor = { selectedIndex, onSelect: (index: number) => selectNumber(firstNumber + index) };
  const steppers = (
    <div class="controls">
      {props.controls}
      <Stepper noun="Fold" indexes={series.foldIndexes} {...cursor} />
      <Stepper noun="Clip" indexes={series.clipIndexes} {...cursor} />
      <Stepper noun="Request" indexes={[...requests.keys()]} {...cursor}>
        <RequestNumberInput value={firstNumber + selectedIndex} onChange={selectNumber} />
      </Stepper>
    </div>
  );
  return (
    <>
      <div class="charts">
        <Chart
          title="Tokens in each request"
          values={series.tokens}
          firstNumber={firstNumber}
          formatValue={formatCompact}
          limit={tokenLimit}
          markerIndexes={[...new Set([...series.foldIndexes, ...series.clipIndexes])]}
          {...cursor}
        />
        <Chart
          title={costUnit === "tokens" ? "Cost so far, in uncached tokens" : "Cost so far"}
          values={series.costs}
          firstNumber={firstNumber}
          formatValue={(value) => formatCost(value, costUnit)}
          {...cursor}
        />
      </div>
      <Card
        id="request"
        title={`Request ${formatInteger(firstNumber + selectedIndex)} of ${formatInteger(lastNumber)}`}
        aside={steppers}
      >
        {error && <p class="notice warning">{error}</p>}
        {children}
      </Card>
    </>
  );
}
