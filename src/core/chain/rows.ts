import { randomBytes } from "node:crypto";
import type { Change, SealedDocument } from "../base/documents.js";
import type { ApprovalStatus, Offer } from "../gate/approvals/answers.js";
import type { Code } from "../gate/decision.js";
import type { Operation } from "../gate/grant.js";
import type { JsonObject } from "../gate/json.js";
import type { Destination, Effect, ResultClass } from "../gate/label.js";
import type { Marks } from "../gate/marks.js";
import type { Miss } from "../gate/permits/permits.js";
import type { Amount } from "../gate/spending.js";
import type { State } from "../gate/state.js";
import type { RecordedAnswer, StoredJson } from "./records.js";

/** One model context, and the marks that it has gathered. */
export interface Session {
  readonly id: string;
  readonly project: string;
  readonly agent: string;
  /** The `id` in the agent's declaration, if it had one. */
  readonly agent_id?: string | null;
  /** Here and elsewhere, the id of a person. */
  readonly owner: string;
  /** A unique key, set only while this is the current session of an MCP client without hooks. */
  readonly standing: string | null;
  readonly created_at: number;
  readonly closed_at: number | null;
  /** Set from when it was pruned until its next run. `created_at` is then the time of pruning. */
  readonly pruned?: 1 | null;
  /** The latest run. */
  readonly run: string | null;
  readonly memory: Pick<State, "marks" | "session" | "uses">;
}

/** One task in a session. */
export interface Run {
  readonly id: string;
  readonly session: string;
  readonly project: string;
  readonly agent: string;
  readonly owner: string;
  readonly started_at: number;
  readonly ended_at: number | null;
  /** How many records its chain has, and the hash of the last. */
  readonly records: number;
  readonly head: string;
  readonly signature: string | null;
  /** What is fixed when it starts. `grant` is a digest. */
  readonly terms: Pick<State, "starter" | "goal" | "facts"> & { readonly grant: string };
  readonly tally: Tally;
}

/** The counters and answers that change during a run. */
export interface Tally extends Pick<State, "task" | "similar" | "plan"> {
  readonly steps: number;
  readonly tool_calls: number;
  /** What it has been charged for models, once it has called one. */
  readonly models?: Amount;
  /** The part of `models` that is only an estimate. */
  readonly estimated?: Amount;
  /** How many of its requests to a model are recorded as refused. */
  readonly refused_requests?: number;
  /** The hour for which the quota of refusals has halted it. */
  readonly halted_in?: number;
  /** When a call was last allowed or approved. */
  readonly active_at: number;
  /** Time spent waiting for a person, before the wait that is in progress. */
  readonly waited: number;
  readonly waiting?: { readonly since: number; readonly until: number };
  /** When the last of its approvals expires. */
  readonly asks_until: number;
  /** Earlier runs that stayed open for an approval. The same call, repeated in this run, finds that approval. */
  readonly earlier?: readonly string[];
  /** How many answers people have given in it. */
  readonly answers: number;
}

/** A call that waits for a person, or did. */
export interface Approval {
  readonly id: string;
  readonly session: string;
  readonly run: string;
  /** A digest of the tool and arguments, by which a retry finds it. */
  readonly call: string;
  readonly status: ApprovalStatus;
  readonly created_at: number;
  readonly expires_at: number;
  readonly ask: StoredAsk;
  /** Missing on an approval that became `approved` because the answer to another card covered it. */
  readonly answer?: RecordedAnswer & { readonly at: number };
}

/** Who may see and answer an approval. */
export interface Audience extends Pick<StoredAsk, "project" | "approvers"> {
  readonly owner: string;
}

/** An approval's audience. */
export function audienceOf({ project, approvers, sealed }: StoredAsk): Audience {
  return { project, approvers, owner: sealed.owner };
}

/** What an approval is bound to, besides the arguments. */
export interface Sealed {
  readonly op: Operation;
  /** The digest of the pinned definition. */
  readonly definition: string;
  readonly effects: readonly Effect[];
  readonly result: ResultClass;
  readonly owner: string;
  readonly session: string;
  readonly run: string;
  readonly workspace: readonly string[];
  readonly codes: readonly Code[];
  readonly private: readonly string[];
  readonly documents: readonly SealedDocument[];
}

/** The stored question of an approval. Only `seal` is authoritative: the rest is a copy for the card. */
export interface StoredAsk extends StoredJson {
  readonly seal: string;
  readonly sealed: Sealed;
  readonly project: string;
  readonly agent: string;
  /** The `id` in that agent's declaration, if it had one. */
  readonly agent_id?: string;
  readonly supervisors?: readonly string[];
  readonly host?: string;
  readonly destinations: readonly Destination[];
  readonly reason: string;
  /** If a watchdog flag caused the ask: a sentence that says so, and when the flag ends. */
  readonly flag?: string;
  readonly outbound: boolean;
  readonly carries: readonly string[];
  readonly marks: Marks;
  readonly misses: readonly (Miss & { readonly number?: number })[];
  readonly offer: Offer;
  /** The ids of those who answer it in place of its owner. Admins always may. */
  readonly approvers: readonly string[];
  readonly change?: Change;
}

/** A new random id, easy to read aloud and to type. */
export function newId(prefix: "s" | "r" | "a" | "m" | "c" | "h" | "k" | "n" | "t"): string {
  const letters = Array.from(randomBytes(12), (byte) => "0123456789abcdefghjkmnpqrstvwxyz"[byte % 32]);
  return `${prefix}_${letters.join("")}`;
}

/** What is signed when a run ends, so that its chain cannot be cut short or written anew without the key. */
export function chainEnd({ id, records, head }: Pick<Run, "id" | "records" | "head">): JsonObject {
  return { type: "mastbound chain end", run: id, records, head };
}

/** What is signed when a run is pruned, so that no run can be removed unnoticed without the key. */
export function prunedEnd({
  run,
  records,
  head,
  at,
  by,
}: Pick<Run, "records" | "head"> & { run: string; at: number; by: string }): JsonObject {
  return { type: "mastbound pruned run", run, records, head, at, by };
}
