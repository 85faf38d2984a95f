import { asArray, asJsonObject, type JsonObject } from "../../util/json.ts";
import { asText, type DocumentLogFormat, type ParsedLog, type RecordLogFormat } from "./log-format.ts";
import { openHandsLegacy } from "./openhands-legacy.ts";
import { openHandsSdk } from "./openhands-sdk.ts";

/** Parses a record that has a whole run's events, such as a line of an evaluation's `output.jsonl`. */
export const openHandsEvaluation: DocumentLogFormat = {
  agentName: "OpenHands",
  matchesRecord: (record) => findEventFormat(record) !== undefined || ("test_result" in record && "history" in record),
  parseDocument(record): ParsedLog[] {
    const parser = findEventFormat(record)?.createParser();
    for (const event of getEvents(record)) parser?.addRecord(event);
    return [{ messages: [], ...parser?.buildLog(), id: asText(record.instance_id) }];
  },
};

/** Early releases wrote pairs of an action and its observation. */
const getEvents = ({ history, trajectory, events }: JsonObject): JsonObject[] =>
  asArray(history ?? trajectory ?? events)
    .flat()
    .map(asJsonObject);

function findEventFormat(record: JsonObject): RecordLogFormat | undefined {
  const [firstEvent = {}] = getEvents(record);
  return [openHandsSdk, openHandsLegacy].find(({ matchesRecord }) => matchesRecord(firstEvent));
}
