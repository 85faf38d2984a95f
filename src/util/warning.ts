/** A condition that the caller should know about, but that does not fail the request. */
export interface Warning {
  readonly code:
    | "trigger-clamped"
    | "budget-capped"
    | "budget-too-small"
    | "store-failed"
    | "originals-missing"
    | "unstable-history"
    | "text-omitted"
    | "window-guessed"
    | "embedding-failed";
  readonly message: string;
}
