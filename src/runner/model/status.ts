import { MastboundError } from "../../core/base/errors.js";
import type { Budget, Spent } from "../../core/gate/budget.js";
import { spentBy } from "../../core/sessions/run-clock.js";
import type { Ledger } from "../../store/ledger.js";
import type { Ending } from "../../store/runner/driven-runs.js";
import { shown } from "./transcript.js";

/** A driven run's status, and its answer if it has one. */
export interface RunStatus {
  readonly run: string;
  readonly session: string;
  readonly agent: string;
  readonly route?: string;
  readonly status: "working" | "waiting" | "ended";
  readonly approval?: string;
  readonly ending?: Ending;
  readonly reason?: string;
  readonly answer?: string;
  /** The untrusted sources that its session has read. Any of them may have steered the answer. */
  readonly rests_on_untrusted: readonly string[];
  readonly spent: Spent;
  readonly budget: Budget;
}

/** Whether a driven run works, waits or has ended. It reads no transcript, so it is cheap enough to poll. */
export async function statusOf(ledger: Ledger, id: string, now: number): Promise<RunStatus["status"]> {
  return (await lookUp(ledger, id, now)).status;
}

/** Looks a driven run up. It holds no configured secret. */
export async function runStatusOf(ledger: Ledger, id: string, now: number): Promise<RunStatus> {
  const { run, state, status } = await lookUp(ledger, id, now);
  const last =
    state.ending === "answered" ? (await ledger.drivenRuns.lines(id)).slice(-1).map(shown)[0] : undefined;
  // Read after the transcript, so that no line has come from a source that is not listed.
  const marks = (await ledger.session(run.session))?.memory.marks;
  return {
    run: id,
    session: run.session,
    agent: run.agent,
    route: state.route,
    status,
    approval: status === "waiting" ? state.waiting?.approval : undefined,
    ...(status === "ended" && {
      ending: state.ending ?? "stopped",
      reason: await reasonOf(ledger, id, run.records),
    }),
    answer: last?.kind === "said" ? last.text : undefined,
    rests_on_untrusted: state.untrusted ?? marks?.untrusted ?? [],
    spent: spentBy(run, now),
    budget: (await ledger.grant(run.terms.grant)).budget,
  };
}

async function reasonOf(ledger: Ledger, run: string, records: number): Promise<string | undefined> {
  for (let seq = records; seq > 0; seq -= 1) {
    const { record } = (await ledger.recordAt(run, seq)) ?? {};
    if (record?.kind === "run_ended") return record.reason;
  }
  return undefined;
}

async function lookUp(ledger: Ledger, id: string, now: number) {
  const drive = await ledger.drivenRuns.find(id);
  const run = await ledger.run(id);
  if (drive === undefined || run === undefined) {
    const hint = "Only a run that Mastbound drove has one, until it is deleted.";
    throw new MastboundError("not_found", `the run ${id} has no transcript`, hint);
  }
  const { state, held_until } = drive;
  // The process that holds a run says how it ended a moment after the chain has.
  if (run.ended_at !== null && (state.ending || held_until <= now))
    return { run, state, status: "ended" } as const;
  const asked = state.waiting && (await ledger.approval(state.waiting.approval));
  return { run, state, status: asked?.status === "pending" ? "waiting" : "working" } as const;
}
