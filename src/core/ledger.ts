// What the core needs of the ledger. `store/` has it on SQLite and PostgreSQL.
import type { Draft, Kept, LedgerRecord } from "./chain/records.js";
import type { Approval, Run, Session } from "./chain/rows.js";
import type { Estimated } from "./gate/budget.js";
import type { Grant } from "./gate/grant.js";
import type { Marks } from "./gate/marks.js";
import type { Counter, Increment } from "./gate/permits/counts.js";
import type { Account } from "./spending/caps.js";

/** What can be read without a lock. */
export interface LedgerReader {
  session(id: string): Promise<Session | undefined>;
  run(id: string): Promise<Run | undefined>;
  /** The newest first. */
  runs(filter?: RunFilter): AsyncGenerator<Run>;
  /** The open run of each MCP client without hooks. */
  standingRuns(): Promise<Run[]>;
  grant(digest: string): Promise<Grant>;
  /** A run's records, in order, after record number `after`. */
  records(run: string, after?: number): AsyncGenerator<StoredRecord>;
  recordAt(run: string, seq: number): Promise<StoredRecord | undefined>;
  hasPruned(session: string): Promise<boolean>;
  approval(id: string): Promise<Approval | undefined>;
  approvalsOf(run: Run): Promise<Approval[]>;
  /** Returns a value to poll. It changes when the approval's status does, or when a person answers any in its run. */
  approvalPulse(id: string): Promise<{ status: Approval["status"]; answers: number } | undefined>;
}

/** All state that outlasts a call. */
export interface Ledger extends LedgerReader {
  readonly fileMarks: FileMarks;
  /** A read-write lock per session: calls that read files run together, and a call that changes one runs alone. */
  readonly fileLock: {
    take<T>(session: string, use: Use, work: () => Promise<T>): Promise<T>;
    /** Given if other machines may share the ledger. Keeps a command apart from their file tools, until it ends. */
    runBeside?(session: string, command: LastingCommand): Promise<void>;
  };
  readonly conversations: Conversations;
  readonly spending: Spending;
  readonly protections: Protections;
  /** Returns the paths from which a project's keys are derived: its first path, and each that it has moved to. */
  readonly projects: { seedsOf(file: string): readonly [string, ...string[]] };
  /** The open session with this standing key. */
  standing(key: string): Promise<Session | undefined>;
  /** Stores a new session. If an open session already has the same `standing` key, returns that one instead. */
  addSession(session: Session): Promise<Session>;
  /** Returns the stored session with this id, and stores the given one first if there is none. */
  keepSession(session: Session): Promise<Session>;
  /**
   * Locks a session, does the work and commits it. If the work throws, none of it is kept. When this returns, the
   * session's marks are on disk, and so is the commit unless the work called `skipSync`.
   */
  inSession<T>(id: string, work: (transaction: SessionTransaction) => Promise<T>): Promise<T>;
  /** Commits a write once the database is back: before this process next locks that session, or closes the ledger. */
  afterOutage(session: string, late: LateWrite): void;
}

/** A write that met an outage. It may be tried several times, also after a commit whose answer was lost. */
export interface LateWrite {
  readonly write: (transaction: SessionTransaction) => Promise<void>;
  /** Notified if the write is given up. */
  readonly onFailure: (error: unknown) => void;
}

/** The only way to change a session, its runs or its approvals. While it is open, the session is locked. */
export interface SessionTransaction {
  /** With the changes made so far. */
  readonly session: Session;
  readonly fileMarks: FileMarks;
  readonly spending: Spending;
  readonly counts: Counts;
  /** Counts one use of an owner's quota, and returns this hour's count. */
  readonly quotas: { use(of: Session, quota: "refusals", now: number): Promise<number> };
  readonly protections: Protections;
  readonly evaluationResults: { carryOver(change: Redeclared): Promise<void> };
  /** Lets the commit return before it is on disk: every reader sees it, but a power cut can still lose it. */
  skipSync(): void;
  /** Takes a lock that other sessions share, until this commits. */
  lock(name: string): Promise<void>;
  changeSession(changes: Partial<Pick<Session, "memory" | "run" | "standing" | "closed_at">>): Promise<void>;
  run(id: string): Promise<Run | undefined>;
  openRuns(): Promise<Run[]>;
  latestGrant(): Promise<Grant | undefined>;
  addRun(run: Run, grant: Grant): Promise<void>;
  /** Adds entries to a run's chain, and saves its tally with them. */
  record(run: Run, drafts: readonly Draft[]): Promise<Run>;
  hashAt(run: string, seq: number): Promise<string | undefined>;
  /** Whether a run holds this very outcome of the call with that number, from whatever time. */
  hasOutcome(run: string, call: number, outcome: Draft): Promise<boolean>;
  approval(id: string): Promise<Approval | undefined>;
  /** The approval for this exact call that still counts: it waits, or was answered and not used. */
  approvalFor(runs: readonly string[], call: string, now: number): Promise<Approval | undefined>;
  /** The approvals of a run that wait, or that are approved and not yet used. */
  unusedIn(run: string, now: number): Promise<Approval[]>;
  /** The run of each approval that waits in this session. */
  waitingRuns(now: number): Promise<string[]>;
  addApproval(approval: Approval): Promise<void>;
  changeApproval(
    id: string,
    status: Approval["status"],
    changes?: Partial<Pick<Approval, "ask" | "answer">>,
  ): Promise<void>;
  voidApprovalsOf(run: string): Promise<void>;
  /** Keeps the digests of values that results held, for permits with `from`. */
  addReturned(digests: Iterable<string>): Promise<void>;
  hasReturned(digest: string): Promise<boolean>;
}

/** A change to one agent's declaration, by its digests. */
export interface Redeclared {
  readonly project: string;
  readonly agent: string;
  readonly before: string;
  readonly after: string;
}

/** A record as it is stored. */
export interface StoredRecord {
  readonly record: LedgerRecord;
  readonly hash: string;
  readonly kept?: Kept;
}

/** Which runs to list. */
export interface RunFilter {
  readonly project?: string;
  readonly agent?: string;
  readonly session?: string;
  readonly owner?: string;
}

/** How a call uses files, which decides whether it takes a shared or an exclusive lock. */
export type Use = "reads" | "changes" | "command";

/** A running command that still holds its session's lock. */
export interface LastingCommand {
  readonly giveUp: () => void;
  readonly ended: AbortSignal;
  readonly suspendedDuring: (work: () => Promise<void>) => Promise<void>;
}

/** The marks that files keep, by key. */
export interface FileMarks {
  add(keys: readonly FileKey[], marks: Marks): Promise<void>;
  /** Adds a key that has no marks, and matters only by being there. */
  addNote(key: string): Promise<void>;
  remove(keys: readonly string[]): Promise<void>;
  marksOf(keys: readonly string[]): Promise<Marks>;
  marksFrom(prefix: string): Promise<Marks>;
  marksOfSession(id: string): Promise<Marks>;
  entriesFrom(prefix: string): Promise<{ key: string; marks: Marks }[]>;
  hasAnyFrom(prefix: string): Promise<boolean>;
  clearUntrusted(keys: readonly string[]): Promise<void>;
  /** Atomically removes the rows of these keys that were written at these places, and adds others. */
  replace(
    keys: readonly string[],
    places: ReadonlySet<string>,
    added: readonly { keys: readonly FileKey[]; marks: Marks }[],
  ): Promise<void>;
  rowsIn(folders: readonly string[]): Promise<MarkRow[]>;
  /** Counts keys written in a workspace, and tells whether it is time to look for stale ones. */
  isDue(folders: readonly string[], written: number, first: number): Promise<boolean>;
  setInterval(folders: readonly string[], due_in: number): Promise<void>;
  retire(folders: readonly string[], retirement: Retirement): Promise<void>;
  retiredMarks(prefix: string): Promise<Marks>;
}

/** A key. One for an identity or a content comes with the key of the path where that was written. */
export type FileKey = string | { readonly key: string; readonly written_at: string | null };

/** The marks that one writer left under one key. */
export interface MarkRow {
  readonly key: string;
  readonly digest: string;
  readonly marks: Marks;
  readonly written_at: string | null;
}

/** The stale file marks that a scan of a workspace has found. */
export interface Retirement {
  readonly removed: readonly MarkRow[];
  /** The marks that folders take over, by key. */
  readonly inherited: ReadonlyMap<string, Marks>;
  /** Short forms of the retired keys. They still pass on `marks`, until newer ones replace them. */
  readonly remembered: readonly string[];
  readonly marks: Marks;
}

/** Maps each hooked conversation to its session, and tracks its calls in progress. */
interface Conversations {
  sessionOf(key: string): Promise<string | undefined>;
  /**
   * Binds a conversation that is unbound, or still bound to `replacing`. If two processes race, both get the
   * same session.
   */
  bind(binding: ConversationLink, replacing?: string): Promise<string>;
  /** Records when a conversation was last active. Zero means that it is closed. */
  see(key: string, seen_at: number): Promise<void>;
  seenSince(owner: string, since: number): Promise<ConversationLink[]>;
  begin(call: Omit<HookedCall, "id" | "claimed">): Promise<string>;
  alike(digest: string): Promise<HookedCall[]>;
  inProgress(conversation: string, call: string): Promise<HookedCall[]>;
  /** Claims a call for the gateway. Only the first claim succeeds. */
  claim(id: string): Promise<boolean>;
  finish(conversation: string, call: string): Promise<HookedCall | undefined>;
  forgetCallsBefore(time: number): Promise<void>;
}

/** Links a hooked client's conversation to its session. */
export interface ConversationLink {
  readonly key: string;
  readonly project: string;
  readonly owner: string;
  readonly session: string;
  readonly seen_at: number;
}

/** A call that a hooked client has begun. */
export interface HookedCall {
  readonly id: string;
  readonly conversation: string;
  readonly session: string;
  /** Digests of the client's id for the call, and of its tool and arguments. */
  readonly call: string;
  readonly digest: string;
  /** The call's ticket. Null for a call that the gateway decides. */
  readonly run: string | null;
  readonly seq: number | null;
  /** Whether the gateway has taken it. */
  readonly claimed: 0 | 1;
  readonly created_at: number;
}

/** Callers' caps, and what they have spent on models. */
export interface Spending {
  /** Does the work and commits it durably, for a payer that has no session to lock. */
  transaction<T>(work: (spending: Spending) => Promise<T>): Promise<T>;
  /** Locks these callers' accounts until the transaction ends. */
  lock(project: string, callers: readonly string[]): Promise<Account[]>;
  charge(accounts: readonly Account[], spend: Spend): Promise<void>;
}

/** What one caller spent as one agent, on one route, in one UTC day. */
export interface Spend {
  readonly project: string;
  /** A UTC day, as YYYY-MM-DD. */
  readonly day: string;
  readonly agent: string;
  readonly caller: string;
  readonly route: string;
  readonly requests: number;
  readonly tokens: number;
  readonly money: number;
  readonly estimated: Estimated;
}

/** What calls have added to constraints' `times` and `total`. */
interface Counts {
  /** Each counter's count, by its key. Until the transaction ends, no other session can read or change it. */
  lock(project: string, counters: readonly Counter[], now: number): Promise<Record<string, number>>;
  add(project: string, tool: string, increments: readonly Increment[], at: number): Promise<void>;
}

/** The shield's pauses, flags and tripwires for a project's agents. */
interface Protections {
  /** Returns the protections now in force for one owner's sessions. */
  covering(project: string, owner: string, now: number): Promise<Protection[]>;
}

/** A pause or a flag on the agent `name`, or the tripwire whose id that is. It holds while the time is before `until`. */
export interface Protection {
  readonly project: string;
  readonly kind: "pause" | "flag" | "tripwire";
  readonly name: string;
  readonly since: number;
  readonly until: number;
  /** The id of the person or customer whose sessions it covers, and their name. Left out, it covers everyone's. */
  readonly owner?: string;
  readonly owner_name?: string;
  /** The person who set it. The watchdog and the playbooks leave this out, and give their `case`. */
  readonly by?: string;
  readonly case?: string;
  readonly reason: string;
  /** For a flag: the model or app that caused the strikes, if one caused them all. */
  readonly driver?: string;
  /** A tripwire's decoy, as `asCompared` gives it. */
  readonly value?: string;
}
