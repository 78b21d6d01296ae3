import type { Observation } from "../chain/records.js";
import type { RefusalCause } from "../gate/approvals/ending.js";
import type { Code } from "../gate/decision.js";
import type { JsonObject } from "../gate/json.js";
import type { State } from "../gate/state.js";
import type { Attempt } from "../resolve/attempt.js";
import type { CallRequest } from "./request.js";

/** The guard's answer to an attempt. Only `allowed` may be run. Every `reason` is safe to show the model. */
export type Admission = Allowed | Stopped;

/** An attempt that was not let through. */
export type Stopped = Waiting | Refused | Failed;

/** The call is recorded and may go ahead. Its outcome must be shown to `observe` before the model sees it. */
export interface Allowed {
  readonly kind: "allowed";
  readonly attempt: Attempt;
  readonly observation: Observation;
  /** The state in which it was decided. */
  readonly state: State;
  /** What to send: the request's arguments, with each path as it was checked. */
  readonly args: JsonObject;
  /** How long the act may take. */
  readonly timeLeft: number;
  readonly session: string;
  readonly run: string;
  /** The number of the record that allowed it. */
  readonly seq: number;
  /** That record's hash, if it may not be on disk yet. */
  readonly hash?: string;
}

/** Identifies an allowed call that the caller runs itself, so that it can report the outcome. */
export interface Ticket {
  readonly run: string;
  readonly seq: number;
}

/** A person must answer first. */
export interface Waiting {
  readonly kind: "waiting";
  readonly request: CallRequest;
  readonly approval: string;
  readonly codes: readonly Code[];
  readonly reason: string;
  readonly expires_at: number;
  /** False when the attempt joined an approval that already waited. */
  readonly fresh: boolean;
  /** How many answers the run had received when this call asked. A later answer may cover this call too. */
  readonly answers: number;
  /** For a caller that `prompts`: the ticket to report the outcome with, if the person approves. */
  readonly ticket?: Ticket;
}

/** The gate, or a person, said no. */
export interface Refused {
  readonly kind: "refused";
  readonly why: RefusalCause;
  readonly codes: readonly Code[];
  readonly reason: string;
}

/** An error occurred before the tool ran, so nothing was done. */
export interface Failed {
  readonly kind: "failed";
  readonly reason: string;
}
