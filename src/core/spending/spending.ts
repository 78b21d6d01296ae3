// The two kinds of payer: a run, and an outside agent that has none.

import { restraintsOn } from "../call/restraints.js";
import type { Entry } from "../chain/records.js";
import type { Run } from "../chain/rows.js";
import { idOf } from "../gate/access.js";
import { MOST_UNPAID, NOTHING_SPENT } from "../gate/budget.js";
import type { Grants } from "../gate/grant.js";
import {
  type Amount,
  budgetLimits,
  type Charge,
  type Demand,
  type RefusedRequest,
} from "../gate/spending.js";
import type { Principal } from "../gate/state.js";
import type { Ledger, SessionTransaction } from "../ledger.js";
import type { CurrentPolicy } from "../ports.js";
import { spentBy, stopWaiting } from "../sessions/run-clock.js";
import type { EffectiveGrants, SessionBinding } from "../sessions/session-binding.js";
import { type Booking, book, correct, type SpendRequest } from "./accounts.js";
import { NOTHING, plus } from "./caps.js";
import type { ModelBudget, Reservation } from "./model-budget.js";

type RouteName = Parameters<ModelBudget["reserve"]>[0];

/** The dependencies of a model budget. */
export interface ModelBudgetParts {
  readonly ledger: Ledger;
  readonly policy: CurrentPolicy;
  readonly clock: () => number;
  readonly onFailure: (error: unknown) => void;
}

/** Pays from a run's budget and its callers' caps, in one transaction that locks the session. */
export function runBudget(
  sessionBinding: Pick<SessionBinding, "inRun">,
  effectiveGrants: () => Promise<EffectiveGrants>,
  parts: ModelBudgetParts,
): ModelBudget {
  return {
    async reserve(route, demand) {
      const policy = parts.policy();
      for (;;) {
        const { grants, digest, session } = await effectiveGrants();
        const decided = await sessionBinding.inRun(policy, async (transaction, run, now) => {
          if (run.terms.grant !== digest || run.session !== session) return undefined;
          const purchase = {
            project: run.project,
            starter: run.terms.starter,
            grants,
            route: route.name,
            now,
            paused: restraintsOn(grants, await transaction.protections.covering(run.project, run.owner, now))
              .paused,
          };
          return reserveIn(transaction, run, { purchase, route, demand }, parts);
        });
        if (decided) return decided;
      }
    },
  };
}

/** Pays from an outside agent's caps. There is no run, so each request is checked against the whole declared budget. */
export function callerBudget(
  starter: Principal,
  { ledger, policy, clock, onFailure }: ModelBudgetParts,
): ModelBudget {
  return {
    async reserve(route, demand) {
      const { project, agent } = policy();
      const grants: Grants = [agent.grant];
      const now = clock();
      const { paused } = restraintsOn(
        grants,
        await ledger.protections.covering(project.file, idOf(starter), now),
      );
      const purchase = { project: project.file, starter, grants, route: route.name, now, paused };
      const booking = await ledger.spending.transaction((spending) =>
        book(spending, purchase, demand, budgetLimits(grants, NOTHING_SPENT)),
      );
      if (booking.verdict === "refuse") return booking;
      return reservationOf(booking, agent.grant.budget.duration, (cost, estimated = false) =>
        ledger.spending
          .transaction((spending) => correct(spending, booking, { cost, estimated }))
          .then(() => {}, onFailure),
      );
    },
  };
}

async function reserveIn(
  transaction: SessionTransaction,
  run: Run,
  { purchase, route, demand }: { purchase: SpendRequest; route: RouteName; demand: Demand },
  { ledger, clock, onFailure }: ModelBudgetParts,
): Promise<Reservation | RefusedRequest> {
  const { grants, now } = purchase;
  const spent = spentBy(run, now);
  const booking = await book(transaction.spending, purchase, demand, budgetLimits(grants, spent));
  if (booking.verdict === "refuse") {
    const entry: Entry = {
      kind: "model_refused",
      code: booking.codes[0],
      route: route.name,
      reason: booking.reason,
      spent,
    };
    const { refused_requests = 0 } = run.tally;
    const tally = { ...run.tally, refused_requests: refused_requests + 1 };
    if (refused_requests < MOST_UNPAID) await transaction.record({ ...run, tally }, [{ entry, at: now }]);
    return booking;
  }
  const { held } = booking;
  const paid = paying({ ...run, tally: stopWaiting(run.tally, now) }, held, held);
  const entry: Entry = {
    kind: "model_request",
    route: route.name,
    model: route.model,
    held,
    spent: spentBy(paid, now),
  };
  const { records: request } = await transaction.record(paid, [{ entry, at: now }]);
  const timeLeft = Math.min(...grants.map(({ budget }) => budget.duration)) - spent.duration;
  return reservationOf(booking, timeLeft, (cost, estimated = false) =>
    ledger
      .inSession(run.session, (later) =>
        settleIn(later, { run: run.id, request, booking }, { cost, estimated }, clock()),
      )
      .catch(onFailure),
  );
}

/** Records a request's final cost. The run may have ended meanwhile, and is still charged. */
async function settleIn(
  transaction: SessionTransaction,
  { run: id, request, booking }: { run: string; request: number; booking: Booking },
  charge: Charge,
  now: number,
): Promise<void> {
  const run = await transaction.run(id);
  if (run === undefined) throw new Error(`the run ${id} is gone, and its reservation stands`);
  const { change, estimate } = await correct(transaction.spending, booking, charge);
  const paid = paying(run, change, estimate);
  const [charged, known] = [charge.cost, !charge.estimated];
  const entry: Entry = { kind: "model_charge", request, charged, known, spent: spentBy(paid, now) };
  await transaction.record(paid, [{ entry, at: now }]);
}

/** The run with an amount added to what it has spent, and another to the part of that which is an estimate. */
function paying(run: Run, amount: Amount, estimate: Amount): Run {
  const { models = NOTHING, estimated = NOTHING } = run.tally;
  return {
    ...run,
    tally: { ...run.tally, models: plus(models, amount), estimated: plus(estimated, estimate) },
  };
}

/** Builds a reservation whose `settle` takes effect only once, however often it is called. */
function reservationOf(
  { verdict, output, held }: Booking,
  timeLeft: number,
  settle: Reservation["settle"],
): Reservation {
  let settled: Promise<void> | undefined;
  return {
    verdict,
    output,
    held,
    timeLeft,
    settle: (cost, estimated) => (settled ??= settle(cost, estimated)),
  };
}
