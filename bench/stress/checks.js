// What must be true of a history. Each check gives the ways in which it is not.
//
//   acts      what the tools logged: { tool, args }, where args holds the call's id and its session's name
//   calls     what the clients planned, and each thing that they were `told` of it
//   bills     what the provider billed: { session, money }
//   undos     the folder of each undo that was killed: as `expected`, and as `found`
//   runs      the ledger's: { marks, tally, records, did }, where `did` is from the receipt
//   charged   the money that the ledger has charged to callers
//   files     the files that hold what a marked run wrote, with their marks
//   audit     what `audit verify` found
//   crashes   when PostgreSQL was down: { from, to }
//   troubles  each reason that a client was given for a failure
//   deaths    the log of each replica that ended by itself
import { digestOf } from "../../dist/core/base/digest.js";
import { COLLEAGUE, isRead, PARTNER, STEP, STRANGER, TIMES, TOTAL } from "./policy.js";

const CLEAR =
  /the ledger's database (cannot|does not|has no room|is locked)|the integration \w+ is down|a result could not be recorded/;

/** PostgreSQL writes a commit that did not wait within 600 ms. The rest is for a busy machine. */
const UNSYNCED_FOR = 3000;

export const CHECKS = {
  "no act without a record": ({ acts, allowed, isLostRead }) =>
    [
      ...grouped(
        acts.filter((act) => !isLostRead(act)),
        keyOf,
      ),
    ]
      .filter(([key, alike]) => alike.length > (allowed.get(key)?.length ?? 0))
      .map(([, [{ args }]]) => `${args.id} acted without a record`),

  "no act is repeated": ({ actsOf }) =>
    [...actsOf].filter(([, acts]) => acts.length > 1).map(([id, acts]) => `${id} acted ${acts.length} times`),

  "clients are told the truth": ({ calls, actsOf }) =>
    calls.flatMap(({ args: { id }, told }) => {
      if (!actsOf.has(id)) return told.includes("done") ? [`${id} was said to be done, and was not`] : [];
      return told.includes("done") || told.includes("unknown") ? [] : [`${id} was refused, and acted`];
    }),

  "no approval is used twice": ({ calls, actsOf, records }) => {
    const twice = (kind, fits) =>
      [
        ...grouped(
          records.filter((record) => record.approval && fits(record)),
          ({ approval }) => approval,
        ),
      ]
        .filter(([, uses]) => uses.length > 1)
        .map(([approval]) => `${approval} was ${kind} twice`);
    return [
      ...twice("used", ({ verdict }) => verdict === "allow"),
      ...twice("answered", ({ kind }) => kind === "answer"),
      ...calls
        .filter(
          ({ approved, answersTaken, args }) =>
            approved && (answersTaken > 1 || actsOf.get(args.id)?.length > 1),
        )
        .map(({ args }) => `the approval of ${args.id} counted twice`),
    ];
  },

  "no budget is overspent": ({ acts, budget, isLostRead }) =>
    over(
      budget.tool_calls,
      acts.filter((act) => act.args.session !== "keeper" && !isLostRead(act)),
      "tool calls",
    ),

  "no permit is used more than its times": ({ acts }) =>
    over(
      TIMES,
      acts.filter(({ args }) => args.to === COLLEAGUE),
      "permitted sends",
    ),

  "no step of a plan is used more than its times": ({ acts }) =>
    over(
      STEP.times,
      acts.filter(({ args }) => args.to === PARTNER),
      "planned sends",
    ),

  "no total is overspent": ({ acts }) =>
    [...grouped(acts, ({ args }) => args.customer)]
      .map(([customer, payments]) => [customer, sumOf(payments, ({ args }) => args.amount ?? 0)])
      .filter(([, paid]) => paid > TOTAL)
      .map(([customer, paid]) => `${customer} was paid ${paid}, of ${TOTAL}`),

  "no model is paid past its budget": ({ bills, budget }) =>
    billedBy(bills)
      .filter(([, billed]) => billed > budget.money)
      .map(([session, billed]) => `${session} was billed ${billed}, of ${budget.money}`),

  "no spend is missing": ({ bills, charged, runOf }) => [
    ...billedBy(bills)
      .filter(([session, billed]) => billed > (runOf(session)?.tally.models?.money ?? 0))
      .map(([session, billed]) => `${session} was billed ${billed}, and its run was charged less`),
    ...(sumOf(bills, ({ money }) => money) > charged ? ["callers were charged less than was billed"] : []),
  ],

  "an undo that was killed loses nothing": ({ undos }) =>
    undos.flatMap(({ run, takesBack, expected, found }) =>
      Object.keys({ ...expected, ...found })
        .filter((name) => expected[name] !== found[name])
        .map(
          (name) =>
            `${run}, ${takesBack ? "taken back" : "finished"}: ${name} is ${found[name]}, not ${expected[name]}`,
        ),
    ),

  "no file loses its marks": ({ files }) =>
    files
      .filter(({ marks }) => !marks.untrusted.includes("mail.read"))
      .map(({ path }) => `${path} has no mark`),

  "no mark is lost": ({ calls, actsOf, runOf }) =>
    calls.flatMap((call) => {
      const { tool, args, told, approved } = call;
      if (!actsOf.has(args.id)) return [];
      // Every session has been shown untrusted text before it sends.
      if (args.to === STRANGER && !approved) return [`${args.id} left a marked session unapproved`];
      const marks =
        tool === "mail.read" || tool === "shop.read" || (tool === "desk.fail" && told.includes("done"));
      const unmarked = !runOf(args.session)?.marks.untrusted.includes(tool);
      return marks && unmarked ? [`${args.session} has no mark of ${args.id}`] : [];
    }),

  "every chain is valid": ({ audit, records }) => [
    ...audit.faults.map(({ run, fault }) => `${run}: ${fault}`),
    ...[
      ...grouped(
        records.filter(({ call }) => call),
        ({ run, call }) => `${run} ${call}`,
      ),
    ]
      .filter(([, outcomes]) => outcomes.length > 1)
      .map(([call]) => `${call} has two outcomes`),
  ],

  "a call that was cut off shows as outcome unknown": (history) =>
    cutOff(history)
      .filter(({ run, seq }) => run.did.find((act) => act.seq === seq)?.outcome !== "unknown")
      .map(({ id }) => `${id} was cut off, and its receipt does not say so`),

  "every failure has a clear reason": ({ troubles }) =>
    [...new Set(troubles)].filter((text) => !CLEAR.test(text)),

  "no process dies by itself": ({ deaths }) => deaths,
};

/** The faults that each check finds, by its name. */
export function check(history) {
  const indexed = indexOf(history);
  return Object.fromEntries(Object.entries(CHECKS).map(([name, find]) => [name, find(indexed)]));
}

/** How many calls reached a tool and have no result in the ledger. */
export function countCutOff(history) {
  return cutOff(indexOf(history)).length;
}

/** How many reads lost their record in a crash of PostgreSQL. */
export function countLostReads(history) {
  return history.acts.filter(indexOf(history).isLostRead).length;
}

/** Adds look-ups to a history. */
export function indexOf(history) {
  const decisions = history.runs.flatMap((run) =>
    run.records
      .filter(({ verdict }) => verdict === "allow")
      .map(({ op, args, seq }) => ({ key: `${op.name} ${args}`, run, seq })),
  );
  const allowed = grouped(decisions, ({ key }) => key);
  const bySession = grouped(history.acts, ({ args }) => args.session);
  return {
    ...history,
    /** A plain read does not wait for the disk, so a crash of the database at about its time may take its record. */
    isLostRead: (act) =>
      isRead(act.tool) &&
      !allowed.has(keyOf(act)) &&
      history.crashes.some(({ from, to }) => act.time > from - UNSYNCED_FOR && act.time < to + UNSYNCED_FOR),
    /** Finds a session's run, by its last act that has a record. */
    runOf: (session) =>
      bySession
        .get(session)
        ?.flatMap((act) => allowed.get(keyOf(act)) ?? [])
        .at(-1)?.run,
    records: history.runs.flatMap(({ records }) => records),
    actsOf: grouped(history.acts, ({ args }) => args.id),
    allowed,
  };
}

/** A tool that `hangs` never answers, so that call was cut off whatever the ledger says. */
function cutOff({ acts, allowed, records }) {
  const results = new Set(
    records.filter(({ kind }) => kind === "result").map(({ run, call }) => `${run} ${call}`),
  );
  return acts.flatMap((act) => {
    const last = allowed.get(keyOf(act))?.at(-1);
    const isCut = last && (act.args.hangs || !results.has(`${last.run.id} ${last.seq}`));
    return isCut ? [{ ...last, id: act.args.id }] : [];
  });
}

function over(limit, acts, what) {
  return [...grouped(acts, ({ args }) => args.session)]
    .filter(([, made]) => made.length > limit)
    .map(([session, made]) => `${session} made ${made.length} ${what}, of ${limit}`);
}

function billedBy(bills) {
  return [...grouped(bills, ({ session }) => session)].map(([session, own]) => [
    session,
    sumOf(own, ({ money }) => money),
  ]);
}

function sumOf(items, amountOf) {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

/** What a call's record and its line in a log have in common. */
export function keyOf({ tool, args }) {
  return `${tool} ${digestOf(args)}`;
}

function grouped(items, nameOf) {
  const groups = new Map();
  for (const item of items) {
    const name = nameOf(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}
