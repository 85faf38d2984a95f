import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatInteger } from "../format-number.ts";
import type { ValuePair } from "../view-data.ts";
import { Card } from "./layout.tsx";

interface ChartProps {
  readonly title: string;
  /** One pair for each request. */
  readonly values: readonly ValuePair[];
  /** The number of the request at index 0. */
  readonly firstNumber: number;
  readonly formatValue: (value: number) => string;
  readonly limit?: number | undefined;
  readonly markerIndexes?: readonly number[];
  readonly selectedIndex: number;
  readonly onSelect: (index: number) => void;
}

const SERIES = ["uncompacted", "compacted"] as const;
const HEIGHT = 200;
const [TOP, BOTTOM, RIGHT] = [10, HEIGHT - 24, 16];
/** An upper bound on the width of one character of an axis label, in pixels. */
const CHARACTER_WIDTH = 7.5;

/** Returns the smallest of 1, 2, 2.5 or 5 times a power of ten that covers `range` in `tickCount` steps. */
function computeTickStep(range: number, tickCount: number): number {
  const power = 10 ** Math.floor(Math.log10(range / tickCount));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power * tickCount >= range) ?? 10);
}

const listTicks = (step: number, max: number): number[] =>
  Array.from({ length: Math.floor(max / step + 1e-9) + 1 }, (_, index) => index * step);

/** Returns the indexes of the lowest and the highest of every `bucketSize` values, which draw the same line. */
function selectExtremes(values: readonly number[], bucketSize: number): number[] {
  const indexes = [];
  for (let startIndex = 0; startIndex < values.length; startIndex += bucketSize) {
    const bucket = values.slice(startIndex, startIndex + bucketSize);
    const offsets = [Math.min(...bucket), Math.max(...bucket)].map((value) => bucket.indexOf(value));
    indexes.push(startIndex + Math.min(...offsets), startIndex + Math.max(...offsets));
  }
  return [...new Set([0, ...indexes, values.length - 1])];
}

/** A line chart of both series. It is a slider over the requests, for a pointer, a finger or the arrow keys. */
export function Chart(props: ChartProps): VNode {
  const { title, values, firstNumber, formatValue, limit, markerIndexes = [], selectedIndex, onSelect } = props;
  const plot = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [hoverIndex, setHoverIndex] = useState<number>();
  useLayoutEffect(() => {
    setWidth(plot.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (plot.current) observer.observe(plot.current);
    return () => observer.disconnect();
  }, []);

  const lastIndex = values.length - 1;
  const maxValue = values.reduce((max, pair) => Math.max(max, pair.compacted, pair.uncompacted), 0) || 1;
  const yStep = computeTickStep(maxValue, 4);
  const yMax = yStep * Math.ceil(maxValue / yStep);
  const yTicks = listTicks(yStep, yMax);
  const left = 10 + CHARACTER_WIDTH * Math.max(...yTicks.map((tick) => formatValue(tick).length));
  const plotWidth = Math.max(1, width - left - RIGHT);
  const xStep = Math.ceil(computeTickStep(values.length, Math.max(2, plotWidth / 80)));
  const xTicks = listTicks(xStep, values.length).slice(1);
  const scaleX = (index: number): number => left + (plotWidth * index) / Math.max(1, lastIndex);
  const scaleY = (value: number): number => BOTTOM - ((BOTTOM - TOP) * value) / yMax;
  const getPoint = (index: number): { cx: number; cy: number } => ({
    cx: scaleX(index),
    cy: scaleY(values[index]?.compacted ?? 0),
  });
  const lines = useMemo(
    () =>
      SERIES.map((name) => {
        const series = values.map((pair) => pair[name]);
        const points = selectExtremes(series, Math.ceil((2 * series.length) / plotWidth)).map(
          (index) => `${scaleX(index).toFixed(1)},${scaleY(series[index] ?? 0).toFixed(1)}`,
        );
        return (
          <g key={name} class={name}>
            <polygon class="area" points={`${left},${BOTTOM} ${points.join(" ")} ${scaleX(lastIndex)},${BOTTOM}`} />
            <polyline class="line" points={points.join(" ")} />
          </g>
        );
      }),
    [values, width, left],
  );

  const clampIndex = (index: number): number => Math.max(0, Math.min(lastIndex, Math.round(index)));
  const getPointerIndex = ({ clientX }: MouseEvent): number =>
    clampIndex(((clientX - (plot.current?.getBoundingClientRect().left ?? 0) - left) / plotWidth) * lastIndex);
  function handleKey(event: KeyboardEvent): void {
    const pageSize = Math.ceil(lastIndex / 10);
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -pageSize, PageUp: pageSize };
    const offsetsByKey: Record<string, number> = { ...steps, Home: -lastIndex, End: lastIndex };
    const offset = offsetsByKey[event.key];
    if (offset === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    setHoverIndex(undefined);
    onSelect(clampIndex(selectedIndex + offset));
  }

  const cursorIndex = clampIndex(hoverIndex ?? selectedIndex);
  const describeValue = (index: number, name: keyof ValuePair): string =>
    `${formatValue(values[index]?.[name] ?? 0)} ${name === "compacted" ? "with Foldback" : "without"}`;
  const hasLimit = limit !== undefined && limit <= yMax;
  const legend = (
    <p class="legend">
      <span>Request {formatInteger(firstNumber + cursorIndex)}</span>
      <span class="key compacted">{describeValue(cursorIndex, "compacted")}</span>
      <span class="key uncompacted">{describeValue(cursorIndex, "uncompacted")}</span>
      {hasLimit && <span class="key limit">{formatValue(limit)} limit</span>}
    </p>
  );
  return (
    <Card title={title}>
      {legend}
      <div
        ref={plot}
        class="plot"
        tabIndex={0}
        role="slider"
        aria-label={title}
        aria-valuemin={firstNumber}
        aria-valuemax={firstNumber + lastIndex}
        aria-valuenow={firstNumber + selectedIndex}
        aria-valuetext={`Request ${firstNumber + selectedIndex}: ${describeValue(selectedIndex, "compacted")}, ${describeValue(selectedIndex, "uncompacted")}`}
        onPointerMove={(event) => setHoverIndex(getPointerIndex(event))}
        onPointerLeave={() => setHoverIndex(undefined)}
        onClick={(event) => onSelect(getPointerIndex(event))}
        onKeyDown={handleKey}
      >
        <svg height={HEIGHT} aria-hidden="true">
          {yTicks.map((tick) => (
            <g key={tick}>
              <line class="grid" x1={left} x2={left + plotWidth} y1={scaleY(tick)} y2={scaleY(tick)} />
              <text x={left - 8} y={scaleY(tick) + 4} text-anchor="end">
                {formatValue(tick)}
              </text>
            </g>
          ))}
          {xTicks.map((tick) => (
            <text key={tick} x={scaleX(tick - 1)} y={HEIGHT - 6} text-anchor="middle">
              {formatInteger(firstNumber + tick - 1)}
            </text>
          ))}
          {lines}
          {hasLimit && <line class="limit" x1={left} x2={left + plotWidth} y1={scaleY(limit)} y2={scaleY(limit)} />}
          {markerIndexes.length * 9 < plotWidth &&
            markerIndexes.map((index) => <circle key={index} class="marker" r={2.5} {...getPoint(index)} />)}
          <line class="cursor" x1={scaleX(cursorIndex)} x2={scaleX(cursorIndex)} y1={TOP} y2={BOTTOM} />
          <circle class="marker selected" r={4.5} {...getPoint(selectedIndex)} />
        </svg>
      </div>
    </Card>
  );
}
