// Drives a run that this process holds, until it ends or must wait for a person.

import type { CurrentPolicy } from "../../config/policy.js";
import { awaitApproval } from "../../core/approvals/waiting.js";
import { Outage } from "../../core/base/outage.js";
import { failureReason } from "../../core/chain/entries.js";
import type { Secrets } from "../../core/chain/redaction.js";
import type { Spent } from "../../core/gate/budget.js";
import { spentBy } from "../../core/sessions/run-clock.js";
import { finishRun, restartClock } from "../../core/sessions/sessions.js";
import type { Guard } from "../../host/guard.js";
import type { Ledger } from "../../store/ledger.js";
import type { DrivenRun } from "../../store/runner/driven-runs.js";
import { AgentLoop, type RunContext } from "./agent-loop.js";
import { RunOver } from "./endings.js";
import { RunLease, RunReleased } from "./lease.js";
import { earlierRuns, restored } from "./transcript.js";

const HEARTBEAT = 2000;

/** The part of the run context that a program needs. */
export type ProgramContext = Pick<RunContext, "lease" | "signal" | "tell"> & Pick<DriveParts, "wait">;

/** The dependencies needed to drive a run. */
export interface DriveParts extends Pick<RunContext, "ask" | "tell" | "leaving"> {
  readonly ledger: Ledger;
  readonly clock: () => number;
  readonly policy: CurrentPolicy;
  /** Makes the run's guard. If that throws, the run ends as failed. */
  readonly guard: () => Guard;
  /** Runs before the first call, while the run is held. */
  readonly prepare?: (guard: Guard, signal: AbortSignal) => Promise<void>;
  /** Runs the agent's program in place of a conversation. It throws a `RunOver` for any end but an answer. */
  readonly program?: (guard: Guard, runContext: ProgramContext) => Promise<void>;
  /** Fires with a `RunOver` to end the run, or with a `RunReleased` to leave it to another process. */
  readonly signal: AbortSignal;
  /** Throws a `RunOver` if the run's principal may no longer drive it. */
  readonly vouch?: () => Promise<void>;
  /** Called when the run starts waiting; `over` fires when it stops. If it is missing, a waiting run is released. */
  readonly wait?: (approval: string, over: AbortSignal) => void;
  /** Told in full of what ended the run, for the operator. It may quote a provider. */
  readonly onFailure: (error: unknown) => void;
}

/** Drives a run until it ends or is released. However it ends, its chain records why. */
export async function drive(held: DrivenRun, parts: DriveParts): Promise<void> {
  const { ledger, clock, onFailure } = parts;
  const lease = new RunLease(ledger.drivenRuns, held, clock);
  const halt = new AbortController();
  const signal = AbortSignal.any([parts.signal, halt.signal]);
  const spent = async (): Promise<Spent> => {
    signal.throwIfAborted();
    const run = await ledger.run(held.run);
    if (run?.ended_at !== null) throw new RunOver("stopped", "it was stopped");
    await parts.vouch?.();
    return spentBy(run, clock());
  };
  let beating: Promise<unknown> = Promise.resolve();
  const heartbeat = setInterval(() => {
    beating = beating.then(() => lease.renew().then(spent)).catch((error) => halt.abort(error));
  }, HEARTBEAT);

  let secrets: Secrets = new Map();
  let over: unknown;
  try {
    secrets = parts.policy().project.secrets;
    const guard = parts.guard();
    await lease.load(secrets);
    const earlier = (await earlierRuns(ledger.drivenRuns, held.state))
      .flatMap(({ lines }) => lines.map((text) => restored(text, secrets)))
      .filter(({ under }) => under === undefined);
    const answered = (approval: string) => awaitAnswer(approval, held, lease, { ...parts, signal });
    const runContext = { ...parts, run: held.run, lease, earlier, signal, spent, answered };
    await parts.prepare?.(guard, signal);
    await (parts.program ? parts.program(guard, runContext) : new AgentLoop(runContext, guard).answer());
    const other = parts.program ? "program" : "script";
    over = new RunOver("answered", parts.ask ? "the model gave its answer" : `the ${other} came to its end`);
  } catch (error) {
    over = signal.aborted ? signal.reason : error;
  }
  clearInterval(heartbeat);
  await beating;
  // As after a crash, the hold runs out and the run is taken up from what the ledger has.
  if (over instanceof Outage) throw over;
  try {
    if (over instanceof RunReleased) return await lease.release();
    const { ending, message, cause, said } =
      over instanceof RunOver ? over : new RunOver("failed", failureReason(over, secrets), { cause: over });
    if (cause !== undefined) onFailure(cause);
    // Only the process that still holds the run may end it.
    await lease.renew();
    await finishRun(ledger, { id: held.run, session: held.session }, message, clock());
    await lease.release({
      ending,
      provider_said: said,
      untrusted: (await ledger.session(held.session))?.memory.marks.untrusted,
    });
  } catch (error) {
    if (!(error instanceof RunReleased)) throw error;
  }
}

async function awaitAnswer(
  approval: string,
  held: DrivenRun,
  lease: RunLease,
  parts: DriveParts,
): Promise<void> {
  const { ledger, clock, signal, wait } = parts;
  const found = await ledger.approval(approval);
  if (found?.status === "pending" && clock() < found.expires_at) {
    if (wait === undefined) throw new RunReleased();
    const waited = new AbortController();
    wait(approval, waited.signal);
    try {
      await awaitApproval(ledger, { approval, expires_at: found.expires_at }, { clock, signals: [signal] });
      signal.throwIfAborted();
    } finally {
      waited.abort();
    }
  }
  if ((await ledger.approval(approval))?.status === "pending")
    throw new RunOver("unanswered", `nobody answered ${approval} before it expired`);
  const { waiting } = lease.state;
  if (waiting) await restartClock(ledger, { id: held.run, session: held.session }, waiting.duration, clock());
}
