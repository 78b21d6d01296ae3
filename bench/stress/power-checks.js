// What must be in a ledger after a power cut. Each promise lists its facts: what a tool, the provider or a client
// saw, `at` which moment, and whether that `holds` in a ledger. Only the record of a read may be lost.
import { marksOfFiles } from "../../dist/core/files/file-marks.js";
import { indexOf, keyOf } from "./checks.js";
import { COLLEAGUE, isRead, PARTNER } from "./policy.js";
import { contentsOf } from "./storm.js";

const MARKING = ["mail.read", "shop.read", "desk.fail"];
const MILLIONTHS = 1e6;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const upTo = (items, { at }, fits) => items.filter((item) => item.at <= at && fits(item));
const isRecorded = (act, { allowed }) => allowed.has(keyOf(act));
const ofActs = (acts, fits, holds) =>
  acts.filter(fits).map((act) => ({ at: act.at, what: act.args.id, holds: (image) => holds(act, image) }));

/** The facts that a session's count is at least its mails to one address. */
const counted = (acts, to, countOf) =>
  ofActs(
    acts,
    ({ args }) => args.to === to,
    (act, { runOf }) => {
      const { session } = act.args;
      const made = upTo(acts, act, ({ args }) => args.session === session && args.to === to);
      return runOf(session) !== undefined && countOf(runOf(session)) >= made.length;
    },
  );

export const PROMISES = {
  "the ledger opens, and every chain is valid": () => [
    { at: 0, what: "a valid chain", holds: ({ audit }) => audit.faults.length === 0 },
  ],

  "no high-impact act is missing": ({ acts }) => ofActs(acts, ({ tool }) => !isRead(tool), isRecorded),

  "no used approval is missing": ({ acts, calls }) => {
    const approvalOf = ({ args }) => calls.find((call) => call.args.id === args.id).approved;
    return ofActs(
      acts,
      approvalOf,
      async (act, { ledger }) => (await ledger.approval(approvalOf(act)))?.status === "used",
    );
  },

  "no use of a permit is missing": ({ acts }) =>
    counted(acts, COLLEAGUE, ({ uses }) => sum(Object.values(uses))),

  "no use of a plan's step is missing": ({ acts }) =>
    counted(acts, PARTNER, ({ tally }) => tally.plan?.[0].used),

  "no part of a total is missing": ({ acts }) =>
    ofActs(
      acts,
      ({ args }) => args.amount,
      (act, { totals }) =>
        totals >= MILLIONTHS * sum(upTo(acts, act, Boolean).map(({ args }) => args.amount ?? 0)),
    ),

  "no mark of a delivered result is missing": ({ calls }) =>
    calls
      .filter(({ tool, doneAt }) => MARKING.includes(tool) && doneAt !== undefined)
      .map(({ tool, args, doneAt }) => ({
        at: doneAt,
        what: `the mark of ${args.id}`,
        holds: ({ runOf }) => runOf(args.session)?.marks.untrusted.includes(tool),
      })),

  "no mark of a heard text is missing": ({ heard: { run, at } }) => [
    {
      at,
      what: `the mark of ${run}`,
      holds: ({ runs }) => runs.find(({ id }) => id === run)?.marks.untrusted.length > 0,
    },
  ],

  "no mark of a written file is missing": ({ acts }) =>
    ofActs(
      acts,
      ({ args }) => args.path,
      async ({ args }, { ledger }) =>
        (await marksOfFiles(ledger.fileMarks, [{ places: [args.path] }])).untrusted.length > 0,
    ),

  "no spend is missing": ({ bills }) =>
    bills.map((bill) => {
      const billed = (fits) => sum(upTo(bills, bill, fits).map(({ money }) => money));
      const own = billed(({ session }) => session === bill.session);
      return {
        at: bill.at,
        what: `${own} billed to ${bill.session}`,
        holds: ({ runOf, charged }) =>
          runOf(bill.session)?.tally.models?.money >= own && charged >= billed(Boolean),
      };
    }),

  "no answer is missing": ({ answers }) =>
    answers.map(({ approval, at }) => ({
      at,
      what: `the answer to ${approval}`,
      holds: async ({ ledger }) => (await ledger.approval(approval))?.answer !== undefined,
    })),

  "no pause is missing": ({ paused: { at } }) => [
    {
      at,
      what: "the pause",
      holds: async ({ ledger, project }) =>
        (await ledger.protections.covering(project, "ann", Date.now())).length > 0,
    },
  ],

  "no revocation is missing": ({ revoked: { id, at } }) => [
    {
      at,
      what: `the revocation of ${id}`,
      holds: async ({ ledger }) => Boolean((await ledger.people.credential("id", id))?.revoked_at),
    },
  ],
};

/** Every fact, with the promise that it is a `kind` of, and the last read, which no promise covers. */
export function factsOf(history) {
  const promised = Object.entries(PROMISES).flatMap(([kind, list]) =>
    list(history).map((fact) => ({ ...fact, kind })),
  );
  const { at } = history.acts.findLast(({ args }) => args.session === "reader");
  return [...promised, { kind: "last read", at }];
}

/** Returns the facts seen by a moment that a ledger lacks, by promise, and how many reads have lost their record. */
export async function judgeImage(ledger, project, history, moment) {
  const { totals } = await ledger.db
    .selectFrom("counts")
    .select(({ fn }) => fn.sum("amount").as("totals"))
    .executeTakeFirst();
  const acts = history.acts.filter(({ at }) => at <= moment);
  const image = {
    ...indexOf({ ...(await contentsOf(ledger, project)), acts }),
    ledger,
    project,
    totals: Number(totals),
  };
  const faults = {};
  for (const [name, list] of Object.entries(PROMISES)) {
    faults[name] = [];
    for (const { at, what, holds } of list(history))
      if (at <= moment && !(await holds(image))) faults[name].push(`a cut at ${moment} lost ${what}`);
  }
  return { faults, lostReads: acts.filter((act) => isRead(act.tool) && !isRecorded(act, image)).length };
}
