import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { RequestInspector } from "../components/request-inspector.tsx";
import { Timeline } from "../components/timeline.tsx";
import { getListVersion } from "../list-versions.ts";
import { containsMatch } from "../search-request.ts";
import { parseIndex, type SelectionProps } from "../use-selection.ts";
import type { DisplayMessage, RequestDetail } from "../view-data.ts";
import { LostTexts } from "./lost-texts.tsx";
import type { RunData, TranscriptData } from "./replay-data.ts";

export const readEmbeddedJson = <Data,>(id: string): Data =>
  JSON.parse(document.getElementById(id)?.textContent ?? "null");

async function loadTranscript(index: number): Promise<TranscriptData> {
  const base64 = readEmbeddedJson<string | null>(`transcript-${index}`);
  if (base64 === null)
    throw new Error("The page reached its size limit. Replay this transcript alone to see its requests.");
  const stream = new Blob([Uint8Array.fromBase64(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function buildRequestDetail(transcript: TranscriptData, run: RunData, requestIndex: number): RequestDetail {
  const { messages, historyLengths } = transcript;
  const getMessage = (index: number): DisplayMessage => messages[index] as DisplayMessage;
  return {
    fields: messages[run.fields[requestIndex] ?? -1],
    history: messages.slice(0, historyLengths[requestIndex]),
    numbers: run.numbers,
    rows: getListVersion(run.rows, requestIndex).map((row) => ({ ...row, message: getMessage(row.message) })),
    tokenScale: 1,
  };
}

/** The first fold, or else the first clip, or else the last request. */
function findDefaultIndex({ requests }: RunData): number {
  const indexes = [requests.findIndex(({ isFold }) => isFold), requests.findIndex(({ isClip }) => isClip)];
  return indexes.find((index) => index >= 0) ?? requests.length - 1;
}

/** Returns the number of the first request whose history matches `pattern`. */
function findFirstRequestNumber({ messages, historyLengths }: TranscriptData, pattern: RegExp): number | undefined {
  const messageIndex = messages.findIndex((message) => containsMatch(message, pattern));
  return messageIndex < 0 ? undefined : historyLengths.findIndex((length) => length > messageIndex) + 1 || undefined;
}

interface RunProps extends SelectionProps {
  readonly transcript: TranscriptData;
  readonly run: RunData;
}

function RunView({ transcript, run, selection, onSelect }: RunProps): VNode {
  const index = parseIndex(selection.request, run.requests.length) ?? findDefaultIndex(run);
  const detail = useMemo(() => buildRequestDetail(transcript, run, index), [run, index]);
  const summary = run.requests[index];
  return (
    <>
      <Timeline
        requests={run.requests}
        costUnit={transcript.costUnit}
        selectedIndex={index}
        onSelect={(request) => onSelect({ request })}
      >
        {summary && (
          <RequestInspector
            {...{ summary, detail, selection, onSelect }}
            findFirstRequestNumber={(pattern) => findFirstRequestNumber(transcript, pattern)}
          />
        )}
      </Timeline>
      <LostTexts lostTexts={run.lostTexts} onSelect={onSelect} />
    </>
  );
}

interface TranscriptProps extends SelectionProps {
  readonly transcriptIndex: number;
  readonly policyIndex: number;
}

export function TranscriptView({ transcriptIndex, policyIndex, ...selectionProps }: TranscriptProps): VNode {
  const [transcript, setTranscript] = useState<TranscriptData>();
  const [status, setStatus] = useState("Loading…");
  useLayoutEffect(() => {
    loadTranscript(transcriptIndex).then(setTranscript, (error: Error) => setStatus(error.message));
  }, [transcriptIndex]);
  const run = transcript?.runs[policyIndex];
  if (!transcript || !run) return <p class="card empty">{status}</p>;
  return <RunView transcript={transcript} run={run} {...selectionProps} />;
}
