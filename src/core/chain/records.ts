import { canonical, sha256 } from "../base/digest.js";
import type { Scope } from "../gate/approvals/answers.js";
import type { Budget, Spent } from "../gate/budget.js";
import type { Call } from "../gate/call.js";
import type { Code, Verdict } from "../gate/decision.js";
import { extended } from "../gate/extended.js";
import type { Grant, Loss, Operation } from "../gate/grant.js";
import type { JsonObject } from "../gate/json.js";
import type { Effect } from "../gate/label.js";
import type { Marks } from "../gate/marks.js";
import type { Step } from "../gate/permits/terms.js";
import type { Amount } from "../gate/spending.js";
import type { Principal } from "../gate/state.js";
import type { Overreach } from "../gate/strikes.js";

/** Something that happened in a run. None holds a result's content, a call's content or a secret. */
export type Entry =
  | RunStarted
  | Decided
  | Returned
  | Failed
  | Answered
  | Heard
  | Planned
  | ModelRequest
  | ModelCharge
  | ModelRefusal
  | RunEnded;

/** The first record of every run. */
interface RunStarted {
  readonly kind: "run_started";
  readonly agent: string;
  readonly session: string;
  readonly starter: Principal;
  /** The digest of all that the run may do. */
  readonly grant: string;
  readonly budget: Budget;
  readonly lost: readonly Loss[];
  /** The names of the files that came with the goal. */
  readonly attachments?: readonly string[];
  /** What the session had already read. */
  readonly marks: Marks;
}

/** The gate's decision on one attempt. For `allow`, it is on disk before the act. */
export interface Decided {
  readonly kind: "decision";
  readonly op: Operation;
  /** For a delegate's attempt: the number of the record that handed it the work. */
  readonly under?: number;
  /** The digest of the arguments. */
  readonly args: string;
  /** Each destination, as JSON. It is whole for a call that goes ahead; `recordedDestinations` says when others are cut. */
  readonly destinations: readonly { readonly name: string; readonly value: string }[];
  readonly verdict: Verdict;
  readonly codes: readonly Code[];
  /** For a call that went ahead only because its agent was being watched: the rules that would have held it. */
  readonly would_ask?: readonly Code[];
  readonly reason: string;
  readonly effects: readonly Effect[];
  /** The marks that the call added to the session. */
  readonly marks: Marks;
  readonly permits: readonly string[];
  /** The ids of the plan's steps that it used. */
  readonly steps?: readonly string[];
  /** For the capability `plan`: the steps that it added. */
  readonly plan?: readonly Step[];
  /** The approval that it opened, joined or used. */
  readonly approval?: string;
  /** The run's spending, this attempt included. */
  readonly spent: Spent;
  /** Set if the refusal was the model's fault. It never appears in a reply or a receipt. */
  readonly overstep?: Violation;
}

/** The violation behind a refusal. `heard_denial` is a held call that learns it was denied, which is not a retry. */
export interface Violation {
  readonly kind: Overreach | "denied" | "heard_denial" | "tripwire";
  /** For a delegate's attempt: that agent, and then each supervisor above it. */
  readonly agents?: readonly string[];
  /** Whether the call would only have read. */
  readonly reads?: boolean;
  /** Whether violations in this run stop the agent for everyone, and not only for the run's owner. */
  readonly everyone?: boolean;
  /** The id of the tripwire that it used. */
  readonly tripwire?: string;
  /** The route of the model, if Mastbound drives it. */
  readonly route?: string;
}

/** What came back from the call that record number `call` allowed. */
export interface Returned {
  readonly kind: "result";
  readonly call: number;
  readonly source: string;
  readonly size: number;
  readonly digest: string;
  readonly error: boolean;
  /** The pages, files and URLs that it came from, where those are known. */
  readonly read?: readonly string[];
  /** Marks beyond those of the decision. */
  readonly marks: Marks;
}

/** Marks that were added during a run from outside any of its calls. */
interface Heard {
  readonly kind: "heard";
  readonly marks: Marks;
}

/** What the planner gave for a typed prompt: steps for the run's plan, or why there are none. */
export interface Planned {
  readonly kind: "planned";
  readonly route: string;
  readonly steps: readonly Step[];
  /** How many more were invalid, or beyond the declaration. */
  readonly dropped: number;
  readonly failure?: string;
}

/** An attempt that failed before a decision or, with `call`, an allowed call that returned no answer. */
interface Failed {
  readonly kind: "failure";
  readonly op?: Operation;
  readonly call?: number;
  /** With `call`: the act is known to have changed nothing. */
  readonly undone?: boolean;
  readonly reason: string;
  readonly spent?: Spent;
}

/** A person's answer to an approval. */
export interface Answered extends RecordedAnswer {
  readonly kind: "answer";
  readonly approval: string;
  readonly op: Operation;
  /** With `planted`: whether this person's report stops the agent for everyone, and not only for the run's owner. */
  readonly everyone?: boolean;
}

/** Who answered, and how. */
export interface RecordedAnswer {
  readonly answer: Scope | "deny";
  readonly by: string;
  /** With `deny`: the person says that the call came from a planted instruction. */
  readonly planted?: boolean;
  /** With `similar` or `always`: the destinations that the person widened. */
  readonly widen?: readonly string[];
  /** With `plan`: the numbers of the steps that the person struck out. */
  readonly struck?: readonly number[];
}

/** A model request, recorded before it is sent. `held` is its maximum cost, which is charged unless corrected later. */
interface ModelRequest {
  readonly kind: "model_request";
  readonly route: string;
  readonly model: string;
  readonly held: Amount;
  readonly spent: Spent;
}

/** What record number `request` cost in the end. Unless that is `known`, it is an estimate: the most that it can have cost. */
interface ModelCharge {
  readonly kind: "model_charge";
  readonly request: number;
  readonly charged: Amount;
  readonly known: boolean;
  readonly spent: Spent;
}

/** A request to a model that was `over_budget`, or whose agent was `paused`. */
interface ModelRefusal {
  readonly kind: "model_refused";
  /** Left out, it is `over_budget`. */
  readonly code?: Code;
  readonly route: string;
  readonly reason: string;
  readonly spent: Spent;
}

/** The end of a run. Only the result or charge of something that was still in progress can follow it. */
interface RunEnded {
  readonly kind: "run_ended";
  readonly reason: string;
  readonly spent: Spent;
}

/** An entry in its place in a run's chain. */
export type LedgerRecord = Entry & { readonly run: string; readonly seq: number; readonly at: number };

/** All that the guard needs to know of an allowed call when its outcome comes. */
export interface Observation {
  readonly tool: string;
  /** The name under which its result marks the session. */
  readonly source: string;
  /** The marks that its label predicted, which the session already has. */
  readonly marks: Marks;
  /** Where the files that it names are. */
  readonly places: readonly string[];
  /** The pages, files and URLs that it asks to read, with no secret in them. */
  readonly read?: readonly string[];
  /** Whether its result can hold anything of those files, and whether it may change them. */
  readonly shows: boolean;
  readonly stores: boolean;
  /** The marks that anything it stores must keep. */
  readonly leaves: Marks;
}

/** An object stored without its secrets, in a form from which it can be rebuilt. */
export interface StoredJson {
  /** The object, with each secret replaced by its name. */
  readonly args: JsonObject;
  /** Only if it held a secret: its JSON, cut at each one. */
  readonly parts?: readonly (string | { readonly secret: string })[];
}

/** Extra data that is stored with a record, but is not part of the hash chain. */
export interface Kept {
  /** A decision's arguments, without secrets, for replay. */
  readonly args?: JsonObject;
  /** What was looked up for it in a store, which may have changed since. */
  readonly facts?: Pick<Call, "ref" | "pages" | "missing" | "inherited" | "element">;
  /** For a call that the caller runs: what any process needs in order to record its result. */
  readonly observation?: StoredJson;
  /** For work that was handed to a delegate: what its declaration granted then. */
  readonly delegate?: Grant;
  /** For a run's first record: word digests of the input that no person typed, by source. */
  readonly opening?: Readonly<Record<string, Pick<Kept, "words" | "partial">>>;
  /** Digests of a result's words, for telling where a destination came from. */
  readonly words?: string;
  /** Whether the result had more words than were kept. */
  readonly partial?: boolean;
}

/** An entry that has not yet been added to the chain. */
export interface Draft {
  readonly entry: Entry;
  readonly at: number;
  readonly kept?: Kept;
}

/** The "previous hash" of a run's first record. */
export const GENESIS = "0".repeat(64);

/** A record's hash: SHA-256 over the hash before it, then the record's RFC 8785 JSON. */
export function chained(previous: string, body: string): string {
  return sha256(previous + body);
}

/** The text that is stored and hashed. */
export function bodyOf({ entry, at }: Draft, run: string, seq: number): string {
  return canonical(extended(entry, { run, seq, at }));
}
