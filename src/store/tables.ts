// Whatever an agent controls is stored JSON-encoded, since PostgreSQL refuses NUL in text.
// Times are milliseconds since 1970.

import type { Approval, Run, Session } from "../core/chain/rows.js";
import type { Role } from "../core/gate/state.js";
import type { ConversationLink, HookedCall } from "../core/ledger.js";

/** A row in which these parts are stored as JSON. */
type WithJson<T, Parts extends keyof T> = Omit<T, Parts> & Record<Parts, string>;

/** The ledger's tables, as Kysely sees them. */
export interface Tables {
  sessions: WithJson<Session, "memory">;
  /** `indexed` is 1 while the search index has all its records. */
  runs: WithJson<Run, "terms" | "tally"> & { indexed?: 0 | 1 };
  /** The search index: what a run did in its first `records`, and the terms by which it is found. */
  run_activity: { run: string; records: number; active_at: number; activity: string };
  run_terms: { run: string; term: string; field: string; outcome: string };
  /** A signed note for each run that a person has pruned. */
  pruned: {
    run: string;
    session: string;
    records: number;
    head: string;
    at: number;
    by: string;
    signature: string;
  };
  /** The chain of what people changed outside any run. `project` is only an index, and follows a move. */
  history: { seq: number; project: string | null; body: string; hash: string; signature: string };
  grants: { digest: string; body: string };
  records: {
    run: string;
    seq: number;
    body: string;
    hash: string;
    /** Outside the chain, so it can be deleted. */
    kept: string | null;
  };
  approvals: WithJson<Omit<Approval, "answer">, "ask"> & {
    /** Whom it is for. A copy from `ask`, which can be megabytes long, so that an inbox can be polled. */
    audience: string;
    answer: string | null;
  };
  /** Digests of the values that `from: TOOL.FIELD` may match. */
  returned: { session: string; digest: string };
  /** A row for each version. The newest says whether the page has a draft now. */
  drafts: { project: string; page: string; version: number; open: 0 | 1; draft: string };
  memories: {
    id: string;
    project: string;
    agent: string;
    agent_id?: string | null;
    owner: string;
    created_at: number;
    expires_at: number;
    memory: string;
  };
  people: {
    /** Null where it is the name. */
    id?: string | null;
    name: string;
    role: Role;
    email: string | null;
    created_at: number;
    /** Set by a restore, until an admin confirms who is to be back. */
    held?: 1 | null;
  };
  /** Each name, in lower case, whose person was removed. `suffix` goes into its id while nobody has the name. */
  removed_names: { name: string; suffix: string };
  /** A row for each named lock that is not a session's. */
  locks: { name: string };
  credentials: {
    id: string;
    /** The SHA-256 of its secret, which is never stored. */
    digest: string;
    kind: "token" | "connection" | "link" | "browser";
    project: string;
    person: string;
    created_at: number;
    expires_at: number;
    revoked_at: number | null;
    scope: string | null;
    /** When a token or a connection was last used, to about a minute. */
    used_at?: number | null;
    /** As for people. */
    held?: 1 | null;
  };
  oauth_tokens: {
    /** The SHA-256 of the code or token, which is never stored. */
    digest: string;
    kind: "code" | "access" | "refresh";
    /** The id of the connection that it stands for. */
    credential: string;
    /** The SHA-256 of the client's id. */
    client: string;
    resource: string;
    /** Only a code has a redirect and a PKCE challenge. */
    redirect_uri: string | null;
    challenge: string | null;
    created_at: number;
    expires_at: number;
    used_at: number | null;
  };
  /** `receiver` is the SHA-256 of a webhook's URL. */
  receiver_holds: { receiver: string; until: number; fault: string };
  protections: {
    project: string;
    /** Whose sessions it covers. Empty for everyone's. */
    owner: string;
    kind: "pause" | "flag" | "tripwire";
    name: string;
    since: number;
    until: number;
    detail: string;
  };
  /** An agent's row is the lock under which its strikes are counted and its cases opened. */
  watched: { project: string; agent: string };
  /** The watchdog's index of the records of violations. `target` is a digest of what the agent tried. */
  tries: {
    project: string;
    agent: string;
    session: string;
    run: string;
    seq: number;
    at: number;
    target: string;
    /** The owner of its run. */
    owner: string;
    weight: "read" | "mistake" | "denial" | "strike";
    driver: string;
  };
  cases: {
    id: string;
    project: string;
    agent: string;
    playbook: "agent-misbehaving" | "agent-steered";
    opened_at: number;
    closed_at: number | null;
    file: string;
  };
  /** A message for one recipient. `due_at` is also its lease. Messages from one `source` share a limit. */
  outbox: {
    id: string;
    project: string;
    source: string;
    recipient: string;
    notice: string;
    status: "pending" | "sent";
    created_at: number;
    due_at: number;
    expires_at: number;
    attempts: number;
    fault: string | null;
  };
  /** What a call added to constraints' counts: 1 with no `argument`, or else that argument's millionths. */
  counts: {
    project: string;
    agent: string;
    /** A digest of the fact in `per` and its value, or empty for the agent as a whole. */
    subject: string;
    argument: string;
    tool: string;
    at: number;
    amount: number;
  };
  /** A caller's caps and meters. Its row is the lock under which it spends. */
  accounts: { project: string; caller: string; caps: string; meters: string };
  spending: {
    project: string;
    /** A UTC day, as YYYY-MM-DD. */
    day: string;
    agent: string;
    caller: string;
    route: string;
    requests: number;
    tokens: number;
    money: number;
    /** The parts of `tokens` and `money` that are only an estimate. */
    estimated_tokens: number;
    estimated_money: number;
  };
  /** Requests that came with an idempotency key. `key` and `request` are digests; `reply` is null until there is one. */
  retries: { credential: string; key: string; request: string; created_at: number; reply: string | null };
  /** The runs that Mastbound drives. `holder` has one until `held_until`. */
  drives: {
    run: string;
    session: string;
    project: string;
    created_at: number;
    open: 0 | 1;
    holder: string;
    held_until: number;
    state: string;
  };
  transcripts: { run: string; seq: number; line: string };
  passes: { project: string; agent: string; model: string; declaration: string; passed_at: number };
  /** Under a digest of the client, its id for the conversation, and the session's owner. */
  conversations: ConversationLink;
  hooked_calls: HookedCall;
  /** A reply or a call of the model door, under a digest of its history or its id. `continued` is 1 once a message follows. */
  door_replies: {
    key: string;
    session: string;
    run: string;
    shared: 0 | 1;
    continued: 0 | 1;
    detail: string;
  };
  door_tools: { project: string; agent: string; name: string; definition: string; refused: number };
  /** One row: the key with which every replica must sign. SQLite, whose file lies beside its key, has none. */
  signer: { id: 1; public_key: string };
  /** A session's file locks: one row for each call that names files, and is running or waiting at some replica. */
  file_turns: {
    id: string;
    session: string;
    place: number;
    use: "reads" | "changes" | "command" | "running" | "suspended";
    held_until: number;
  };
  /** The transport sessions of 2025 MCP clients. */
  transports: { id: string; owner: string; opening: string; used_at: number };
  /** The last reading of each machine's clock. */
  clocks: { machine: string; reading: string };
  /** `seed` stands for a project in digests, wherever it moves. `folder` and `config` are what it is recognised by. */
  projects: { file: string; seed: string; folder: string; config: string };
  /** `key` is a digest of a project, an agent, an owner and the kind of quota. */
  quotas: { key: string; hour: number; used: number };
  sign_ins: { address: string; tries: number; until: number };
  /** The marks that files keep, under keys for their path, their identity on disk and their content. */
  file_marks: { key: string; digest: string; marks: string; written_at: string | null };
  /** For each workspace: the keys retired last, all their marks, and how many keys may be written before the next look. */
  retired_marks: { workspace: string; due_in: number; keys: string; marks: string };
}
