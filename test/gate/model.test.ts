import { expect, test } from "vitest";
import { waitsForDisk } from "../../src/core/gate/durability.js";
import { FRESH, judge } from "./model.js";
import { forEveryRun, tally } from "./runs.js";

const OUTCOMES = [
  "allow",
  "ask",
  "refuse",
  "not_declared",
  "out_of_scope",
  "over_budget",
  "ask_first",
  "outside_permits",
  "after_untrusted",
  "exfiltration",
  "waits for the disk",
  "a plain read",
];
const MISSES = ["not_met", "not_named", "not_sent", "used_up", "may_not_carry"];
const CONSTRAINED = ["outside what", "must be sent", "no usable fact", "times:", "a total"];
const LIFTS = [
  "any",
  "absent",
  "one_of",
  "domain",
  "scheme",
  "under",
  "prefix",
  "min",
  "max",
  "links",
  "goal",
  "fact",
  "result",
  "carrying",
  "counted",
];

const sorted = (marks) => ({ untrusted: marks.untrusted.toSorted(), private: marks.private.toSorted() });

/** The conditions of the permit that let a call through. */
function liftsIn({ grants, decision }) {
  const [used] = decision.verdict === "allow" ? decision.permits : [];
  if (used === undefined) return [];
  const { args } = grants[0].permits.find(({ id }) => id === used.id);
  const conditions =
    args === "any"
      ? []
      : Object.values(args)
          .filter((given) => given.length === 1 || given.includes("absent"))
          .flat();
  const names = conditions.flatMap((tests) =>
    typeof tests === "string" ? tests : (tests.from?.kind ?? Object.keys(tests)),
  );
  return [
    ...names,
    ...(used.counted ? ["counted"] : []),
    ...(decision.carries.length > 0 ? ["carrying"] : []),
  ];
}

/** Compares the gate with the reference model on random runs, and counts what they reached. */
function compare(runs, watched) {
  const { count, rarerThan } = tally();
  forEveryRun(
    runs,
    (world, moments) => {
      let state = { ...FRESH, task: world.task, earned: world.earned };
      for (const moment of moments) {
        const { step, decision, next } = moment;
        const expected = judge(world, { ...state, duration: state.duration + step.takes }, step);
        state = expected.state;
        expect({
          verdict: decision.verdict,
          codes: decision.codes,
          would_ask: decision.would_ask,
          marks: sorted(next.marks),
          spent: next.spent,
        }).toEqual({
          verdict: expected.verdict,
          codes: expected.codes,
          would_ask: expected.would_ask,
          marks: sorted(state),
          spent: {
            steps: state.steps,
            tool_calls: state.tool_calls,
            duration: state.duration,
            tokens: 0,
            money: 0,
          },
        });
        expect(Object.values(next.uses)).toEqual(Object.values(state.uses));
        const waits = waitsForDisk(decision, moment.state.marks, false);
        expect(waits).toBe(!expected.plainRead);
        count(
          waits ? "waits for the disk" : "a plain read",
          decision.verdict,
          ...decision.codes,
          ...(decision.would_ask ?? []).map((code) => `watched ${code}`),
          ...decision.misses.map(({ why }) => why),
          ...liftsIn(moment),
          ...CONSTRAINED.filter((words) => decision.reason.includes(words)),
        );
      }
    },
    watched,
  );
  return rarerThan;
}

test("the gate agrees with the reference model while an agent is watched, and once that has ended", () => {
  const rarerThan = compare(300, 8);
  expect(
    rarerThan(10, ["watched after_untrusted", "watched exfiltration", "ask_first", "exfiltration"]),
  ).toEqual([]);
});

test("the gate agrees with the reference model on every verdict, code, mark and count", () => {
  const rarerThan = compare(1200, 0);
  expect(rarerThan(100, OUTCOMES)).toEqual([]);
  expect(
    rarerThan(3, [
      "paused",
      "not_earned",
      "reviewer",
      "new_package",
      "unreviewed",
      "may_commit",
      ...MISSES,
      ...LIFTS,
      ...CONSTRAINED,
    ]),
  ).toEqual([]);
});
