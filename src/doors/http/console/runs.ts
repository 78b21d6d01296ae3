import { z } from "zod";
import { flowOf } from "../../../audit/flow.js";
import { receiptOf } from "../../../audit/receipts.js";
import { type ListedRun, listedRun, type RunList, searchRuns } from "../../../audit/run-search.js";
import { runNamed, runSummary, sessionSummary } from "../../../audit/runs.js";
import type { LedgerRecord } from "../../../core/chain/records.js";
import type { Run } from "../../../core/chain/rows.js";
import type { Budget } from "../../../core/gate/budget.js";
import { addMarks, type Marks, NO_MARKS } from "../../../core/gate/marks.js";
import { endIdleRuns } from "../../../core/sessions/runs.js";
import { closeSession } from "../../../core/sessions/sessions.js";
import { weekOf } from "../../../host/week.js";
import type { Ledger } from "../../../store/ledger.js";
import { runListSchema, visibleTo } from "../api/run-list.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const LISTED = 50;
const MOST_RECORDS = 500;

/** A run in a list. */
export type RunRow = ListedRun & RunHead;

type RunHead = ReturnType<typeof headOf>;

/** A record, with the marks that it added to the session and the delegates then at work, outermost first. */
export type TimelineRecord = LedgerRecord & { readonly gained: Marks; readonly delegates: readonly string[] };

/** A run with a stretch of its records, and the `after` that gives the next. */
export interface RunView extends RunHead {
  readonly budget: Budget;
  /** Whether it had an untrusted mark before this stretch. */
  readonly marked_before: boolean;
  readonly moments: readonly TimelineRecord[];
  readonly later?: number;
  /** Whether its chat has a transcript. */
  readonly chat: boolean;
}

/** An open session. `standing` is true for an MCP client without hooks, whose session only a person can close. */
export type SessionRow = ReturnType<typeof sessionSummary> & {
  readonly standing: boolean;
  /** How many of its calls wait for an answer, or are approved and have not run. */
  readonly waiting: number;
};

/** Runs, their receipts, and sessions. */
export function runRoutes({ service }: Site): Route[] {
  const { ledger } = service;
  return [
    route({
      method: "GET",
      path: "/api/console/runs",
      summary: "This person's runs, or everyone's for an admin; the newest first",
      access: { who: "person" },
      query: runListSchema,
      handle: async ({ actor, query: { limit, ...filters } }): Promise<RunList<RunRow>> => {
        await endIdleRuns(ledger, Date.now());
        const query = { ...filters, ...visibleTo(service, actor().starter) };
        return searchRuns(ledger, query, limit, (run, activity) => ({
          ...listedRun(run, activity),
          ...headOf(run),
        }));
      },
    }),
    route({
      method: "GET",
      path: "/api/console/week",
      summary: "The calls of seven days, and the most frequent asks, in the runs that this person sees",
      access: { who: "person" },
      query: z.object({ since: z.coerce.number().int().min(0) }),
      handle: ({ actor, query }) => weekOf(service, visibleTo(service, actor().starter), query.since),
    }),
    route({
      method: "GET",
      path: "/api/console/runs/:id",
      summary: "A run and its timeline",
      access: { who: "person", subject: "see run" },
      query: z.object({ after: z.coerce.number().int().min(0).default(0) }),
      handle: async ({ id, query }) => {
        await endIdleRuns(ledger, Date.now());
        return viewOf(ledger, await runNamed(ledger, id), query.after);
      },
    }),
    route({
      method: "GET",
      path: "/api/console/runs/:id/receipt",
      summary: "A run's signed receipt",
      access: { who: "person", subject: "see run" },
      handle: async ({ id }) => receiptOf(ledger, await runNamed(ledger, id)),
    }),
    route({
      method: "GET",
      path: "/api/console/runs/:id/flow",
      summary: "What a run read, and what it then did or was stopped from doing",
      access: { who: "person", subject: "see run" },
      handle: ({ id }) => flowOf(ledger, id),
    }),
    route({
      method: "GET",
      path: "/api/console/sessions",
      summary: "This person's open sessions, or everyone's for an admin",
      access: { who: "person" },
      handle: async ({ actor }): Promise<SessionRow[]> => {
        const unused = await ledger.unusedApprovals(Date.now());
        return (await ledger.openSessions(visibleTo(service, actor().starter), LISTED)).map((session) => ({
          ...sessionSummary(session),
          standing: session.standing !== null,
          waiting: unused.get(session.id) ?? 0,
        }));
      },
    }),
    route({
      method: "POST",
      path: "/api/console/sessions/:id/close",
      summary: "Confirm that a session's chat is closed",
      access: { who: "person", subject: "see session" },
      handle: async ({ actor, id }) => {
        const cancelled = (await ledger.unusedApprovals(Date.now())).get(id) ?? 0;
        await closeSession(ledger, id, actor().starter.name, Date.now());
        return { cancelled };
      },
    }),
  ];
}

function headOf(run: Run) {
  const waits = run.ended_at === null && Date.now() < (run.tally.waiting?.until ?? 0);
  return { ...runSummary(run), owner: run.owner, goal: run.terms.goal, waits, records: run.records };
}

async function viewOf(ledger: Ledger, run: Run, after: number): Promise<RunView> {
  const moments: TimelineRecord[] = [];
  let held = NO_MARKS;
  let marked_before = false;
  // A run does one thing at a time, so all that comes between a handover and its result is the delegate's.
  let open: readonly { seq: number; agent: string }[] = [];
  for await (const { record } of ledger.records(run.id)) {
    const before = held;
    if ("marks" in record) held = addMarks(held, record.marks);
    const gained = {
      untrusted: held.untrusted.slice(before.untrusted.length),
      private: held.private.slice(before.private.length),
    };
    if (record.kind === "run_ended") open = [];
    if (record.kind === "result") open = open.filter(({ seq }) => seq !== record.call);
    const delegates = open.map(({ agent }) => agent);
    if (record.kind === "decision" && record.op.kind === "delegate" && record.verdict === "allow")
      open = [...open, { seq: record.seq, agent: record.op.name }];
    // It tells a tripwire from a pause, and a hidden page from a missing one. Admins have it in the shield's pages.
    const shown = record.kind === "decision" ? { ...record, overstep: undefined } : record;
    if (record.seq <= after) marked_before = held.untrusted.length > 0;
    else if (moments.push({ ...shown, gained, delegates }) === MOST_RECORDS) break;
  }
  const { budget } = await ledger.grant(run.terms.grant);
  const later = run.records > after + MOST_RECORDS ? after + MOST_RECORDS : undefined;
  return {
    ...headOf(run),
    budget,
    marked_before,
    moments,
    later,
    chat: (await ledger.drivenRuns.find(run.id)) !== undefined,
  };
}
