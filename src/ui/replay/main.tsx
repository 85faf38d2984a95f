// The entry point of the replay page's bundle.
import { render, type VNode } from "preact";
import { Card, PageHeader, SegmentedControl, Table, Tiles } from "../components/layout.tsx";
import { parseIndex, useSelection } from "../use-selection.ts";
import type { ReplayData } from "./replay-data.ts";
import { readEmbeddedJson, TranscriptView } from "./transcript-view.tsx";

function ReplayPage({ overall, transcripts }: ReplayData): VNode {
  const { selection, onSelect } = useSelection();
  const transcriptIndex = transcripts.length === 1 ? 0 : parseIndex(selection.transcript, transcripts.length);
  const comparison = transcripts[transcriptIndex ?? -1] ?? overall;
  const namedIndex = overall.policies.findIndex(({ name }) => name === selection.policy);
  const policyIndex = namedIndex < 0 ? overall.recommendedIndex : namedIndex;
  const policy = comparison.policies[policyIndex];
  const [headings = [], ...rows] = comparison.table;
  const selectPolicy = (name: string | undefined): void => onSelect({ policy: name, tab: undefined });
  const selectTranscript = (index: number): void =>
    onSelect({ transcript: index < 0 ? undefined : String(index + 1), request: undefined, tab: undefined });

  // Row 0 is the run with no compaction.
  const policyRows = rows.map((cells, index) => ({
    key: String(index),
    cells,
    isSelected: index === policyIndex + 1,
    onSelect: index > 0 ? () => selectPolicy(cells[0]) : undefined,
  }));
  const transcriptRows = transcripts.map(({ name, table }, index) => {
    const row = table[policyIndex + 2] ?? [];
    const cells = headings.slice(1).map((heading) => row[table[0]?.indexOf(heading) ?? -1]);
    return { key: String(index), cells: [name, ...cells], onSelect: () => selectTranscript(index) };
  });
  return (
    <>
      <PageHeader product="replay" subtitle={comparison.subtitle} headline={policy?.headline ?? "No policy was run"}>
        {transcripts.length > 1 && (
          <select
            aria-label="Transcript"
            value={transcriptIndex ?? -1}
            onChange={({ currentTarget }) => selectTranscript(Number(currentTarget.value))}
          >
            {[overall, ...transcripts].map(({ name }, index) => (
              <option key={index} value={index - 1}>
                {name}
              </option>
            ))}
          </select>
        )}
        <SegmentedControl
          label="Policy"
          options={overall.policies.map(({ name }) => ({ value: name, content: name }))}
          value={policy?.name ?? ""}
          onChange={selectPolicy}
        />
      </PageHeader>
      <Tiles tiles={policy?.tiles ?? []} />
      {transcriptIndex !== undefined && policy && (
        <TranscriptView key={transcriptIndex} {...{ transcriptIndex, policyIndex, selection, onSelect }} />
      )}
      <Card title="Policies compared" aside={<p>{comparison.recommendation}</p>}>
        <Table headings={headings} rows={policyRows} />
      </Card>
      {transcriptIndex === undefined && (
        <Card title={`Transcripts with ${policy?.name}`} aside={<p>Select one to see its requests.</p>}>
          <Table headings={["Transcript", ...headings.slice(1)]} rows={transcriptRows} />
        </Card>
      )}
      <footer>
        {comparison.notes.map((note) => (
          <p key={note}>{note}</p>
        ))}
      </footer>
    </>
  );
}

render(<ReplayPage {...readEmbeddedJson<ReplayData>("data")} />, document.querySelector("main") as HTMLElement);
