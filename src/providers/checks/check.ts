import type { Message } from "../../messages/message.ts";
import type { PairingState } from "../../messages/pairing-state.ts";
import type { JsonObject } from "../../util/json.ts";
import type { Problem, ProviderConstraints, RequestFields } from "../format.ts";
import type { ModelFamily } from "../shared/model-family.ts";

export interface CheckedMessage {
  readonly index: number;
  readonly native: JsonObject;
  readonly message: Message;
  readonly pairing: PairingState;
}

/** A request, parsed and paired once for all checks. */
export interface CheckContext {
  readonly body: JsonObject;
  readonly fields: RequestFields;
  readonly messages: readonly CheckedMessage[];
  readonly model: string | undefined;
  readonly family: ModelFamily | undefined;
  readonly constraints: ProviderConstraints;
}

export type Check = (context: CheckContext) => Iterable<Problem>;
