import { sha256 } from "../base/digest.js";
import { jsonText } from "../base/json-text.js";
import { recordedNames } from "../chain/entries.js";
import { type Entry, GENESIS, type Kept } from "../chain/records.js";
import { redact, redactText } from "../chain/redaction.js";
import { newId, type Run, type Session } from "../chain/rows.js";
import { keptWords } from "../chain/words.js";
import type { Cost } from "../gate/budget.js";
import type { Grant } from "../gate/grant.js";
import { marksOfText } from "../gate/history.js";
import { isObject, type JsonObject } from "../gate/json.js";
import { addMarks, type Marks, NO_MARKS } from "../gate/marks.js";
import { narrowToPrincipal } from "../gate/narrow.js";
import { usesAfterEdit } from "../gate/permits/permits.js";
import type { Principal, State } from "../gate/state.js";
import type { Ledger, SessionTransaction } from "../ledger.js";
import type { Policy } from "../ports.js";
import { idleAt, spentBy } from "./run-clock.js";

/** What a host or a person gives a new run. */
export interface Opening {
  readonly starter: Principal;
  /** A goal that no person typed is untrusted: it marks the session, and `from: goal` does not match it. */
  readonly goal?: { readonly text: string; readonly typed: boolean };
  readonly facts?: JsonObject;
  /** What another run has spent on the same task. */
  readonly spent?: Cost;
  /** Texts that the model is given with the goal, each with the marks that its file has kept. */
  readonly attachments?: readonly { readonly name?: string; readonly text: string; readonly marks?: Marks }[];
}

/** The marks of a goal's attachments, which may be any file, resource or message. */
export const ATTACHED: Marks = { untrusted: ["attachments"], private: ["attachments"] };

/** The digest under which the ledger keeps a grant. */
export function grantDigest(grant: Grant): string {
  return sha256(jsonText(grant));
}

/** Starts a run. It can never do more than the declaration and the principal's role allow at this moment. */
export async function startRun(
  transaction: SessionTransaction,
  { agent, project }: Policy,
  { starter, goal, facts = {}, attachments = [], spent }: Opening,
  now: number,
): Promise<Run> {
  const kept = keptOpening(transaction.session, { goal, attachments });
  if (goal && !goal.typed) await mark(transaction, { untrusted: ["goal"], private: [] });
  for (const { marks = NO_MARKS } of attachments) await mark(transaction, addMarks(ATTACHED, marks));
  const { session } = transaction;
  const grant = narrowToPrincipal(agent.grant, starter);
  await carryUses(transaction, grant);
  const known = redact(facts, project.secrets);
  const run: Run = {
    id: newId("r"),
    session: session.id,
    project: session.project,
    agent: session.agent,
    owner: session.owner,
    started_at: now,
    ended_at: null,
    terms: {
      starter,
      goal: goal?.typed ? redactText(goal.text, project.secrets) : "",
      facts: isObject(known) ? known : {},
      grant: grantDigest(grant),
    },
    tally: {
      steps: 0,
      tool_calls: 0,
      ...spent,
      active_at: now,
      waited: 0,
      asks_until: 0,
      answers: 0,
      task: false,
      similar: [],
    },
    records: 0,
    head: GENESIS,
    signature: null,
  };
  await transaction.addRun(run, grant);
  const entry: Entry = {
    kind: "run_started",
    agent: run.agent,
    session: session.id,
    starter,
    grant: run.terms.grant,
    budget: grant.budget,
    lost: grant.lost,
    attachments: recordedNames(
      attachments.flatMap(({ name }) => name ?? []),
      project.secrets,
    ),
    marks: session.memory.marks,
  };
  return transaction.record(run, [{ entry, at: now, kept }]);
}

/** Carries over the use counts of permits that were edited since the session's last run to their replacements. */
async function carryUses(transaction: SessionTransaction, grant: Grant): Promise<void> {
  const { memory } = transaction.session;
  const before = Object.keys(memory.uses).length > 0 ? await transaction.latestGrant() : undefined;
  const uses = before ? usesAfterEdit(memory.uses, before, grant) : memory.uses;
  if (uses !== memory.uses) await transaction.changeSession({ memory: { ...memory, uses } });
}

/** Digests the words of a run's untyped goal and attachments, so that a card can trace a destination to them. */
function keptOpening(
  { id, run, memory }: Session,
  { goal, attachments = [] }: Omit<Opening, "starter">,
): Kept | undefined {
  const opening = {
    ...(goal && !goal.typed && { goal: keptWords(goal.text, id) }),
    ...(attachments.length > 0 && {
      attachments: keptWords(
        attachments.map(({ text }) => text),
        id,
      ),
    }),
    // A forked session inherits what another session read, but has no word digests of it.
    ...(run === null && memory.marks.untrusted.length > 0 && { earlier: { partial: true } }),
  };
  return Object.keys(opening).length > 0 ? { opening } : undefined;
}

/** Ends a run, if it has not ended, and voids its approvals. */
export async function endRun(
  transaction: SessionTransaction,
  run: Run,
  reason: string,
  at: number,
): Promise<Run> {
  if (run.ended_at !== null) return run;
  await transaction.voidApprovalsOf(run.id);
  const entry: Entry = { kind: "run_ended", reason, spent: spentBy(run, at) };
  return transaction.record({ ...run, ended_at: at }, [{ entry, at }]);
}

/** Returns the session's latest run, unless it has ended. Ends the idle run of an MCP client without hooks. */
export async function openRun(transaction: SessionTransaction, now: number): Promise<Run | undefined> {
  const { run: id, standing } = transaction.session;
  const run = id === null ? undefined : await transaction.run(id);
  if (run === undefined || run.ended_at !== null) return undefined;
  if (standing === null || now < idleAt(run.tally)) return run;
  await endRun(transaction, run, "no call was allowed for 10 minutes", idleAt(run.tally));
  return undefined;
}

/** Ends the idle runs of MCP clients without hooks. No process may have been running when they timed out. */
export async function endIdleRuns(ledger: Ledger, now: number): Promise<void> {
  for (const { session, tally } of await ledger.standingRuns()) {
    if (now >= idleAt(tally)) await ledger.inSession(session, (transaction) => openRun(transaction, now));
  }
}

/** Adds marks to the session, and writes only if one is new. */
export async function mark(transaction: SessionTransaction, added: Marks): Promise<void> {
  const { memory } = transaction.session;
  const marks = addMarks(memory.marks, added);
  if (marks !== memory.marks) await transaction.changeSession({ memory: { ...memory, marks } });
}

/** As `mark`, for content that arrived outside any call. New marks are also recorded in the open run. */
export async function hear(transaction: SessionTransaction, marks: Marks, at: number): Promise<void> {
  const held = transaction.session.memory.marks;
  if (addMarks(held, marks) !== held) await recordHeard(transaction, marks, at);
}

/** As `hear`, for a text that a host gives its model. Its source is recorded even if the marks have no room to name it. */
export function hearText(
  transaction: SessionTransaction,
  source: string,
  isPrivate: boolean,
  at: number,
): Promise<void> {
  const isNamed = transaction.session.memory.marks.untrusted.includes(source);
  return (isNamed ? hear : recordHeard)(transaction, marksOfText(source, isPrivate), at);
}

async function recordHeard(transaction: SessionTransaction, marks: Marks, at: number): Promise<void> {
  await mark(transaction, marks);
  const run = await openRun(transaction, at);
  if (run) await transaction.record(run, [{ entry: { kind: "heard", marks }, at }]);
}

/** A session and its run, as the gate sees them. */
export function stateOf({ memory }: Session, run: Run, now: number, returned: State["returned"] = {}): State {
  const { starter, goal, facts } = run.terms;
  const { task, similar, plan } = run.tally;
  const { marks, session, uses } = memory;
  return {
    starter,
    marks,
    spent: spentBy(run, now),
    task,
    session,
    similar,
    plan,
    uses,
    goal,
    facts,
    returned,
  };
}
