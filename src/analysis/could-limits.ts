// `could` has no run, and so no facts. It assumes facts that suit the call, since a "no" for lack of one
// would mislead.
import type { Call } from "../core/gate/call.js";
import { decide } from "../core/gate/decide.js";
import { valuesAt } from "../core/gate/fields.js";
import { type Grant, labelIn, type Operation } from "../core/gate/grant.js";
import { elementsOf } from "../core/gate/json.js";
import { type ArgumentRule, constraintsOn } from "../core/gate/permits/constraints.js";
import { needsPermit, permitsFor } from "../core/gate/permits/permits.js";
import { type Move, movesFor } from "./moves.js";
import { openingState } from "./play.js";
import { type Sample, samplesFor, vouchedFor, withCountedFacts } from "./samples.js";
import type { Subject } from "./subject.js";
import { constraintTerms } from "./wording.js";

/** A call that keeps to an operation's limits, if it has any. One that needs no person comes first. */
export function moveWithinLimits(subject: Subject, operation: Operation): Move | undefined {
  const { grant } = subject;
  const label = labelIn(grant, operation);
  const limited = needsPermit(grant, operation);
  if (label === undefined || (!limited && constraintsOn(grant, operation).length === 0)) return undefined;
  const moves = [...(limited ? permitsFor(grant, operation) : []), undefined].flatMap((permit) =>
    movesFor(subject, { operation, label }, permit),
  );
  const verdictOf = ({ call, samples }: Move) =>
    decide([grant], { ...openingState({}), ...vouchedFor(samples) }, call).verdict;
  return moves.find((move) => verdictOf(move) === "allow") ?? moves.find((move) => verdictOf(move) === "ask");
}

/** Assumes origins for a call's arguments: any origin that a constraint names, and the facts that a permit names. */
export function samplesAssumedFor(grant: Grant, call: Call): Sample[] {
  const samplesOf = ({ args }: ArgumentRule) =>
    Object.entries(args === "any" ? {} : args).flatMap(([name, conditions]) =>
      valuesAt(call.args, name)
        .flatMap(elementsOf)
        .flatMap((value) => conditions.flatMap((condition) => samplesFor(value, condition))),
    );
  const permitted = permitsFor(grant, call).flatMap(samplesOf);
  return withCountedFacts(grant, call, [
    ...constraintsOn(grant, call).flatMap(samplesOf),
    ...permitted.filter(({ from }) => from?.kind === "fact"),
  ]);
}

/** What an operation's limits mean for any call to it, and what this answer assumed. */
export function limitConditions(grant: Grant, call: Call, assumed: readonly Sample[]): string[] {
  return [
    ...constraintsOn(grant, call).map(
      (constraint) => `it is refused outside this constraint (out_of_scope): ${constraintTerms(constraint)}`,
    ),
    ...(needsPermit(grant, call)
      ? ["a call that matches no permit waits for a person, whatever the session has read (outside_permits)"]
      : []),
    ...(assumed.length > 0
      ? [
          "this answer assumes a run whose facts, goal and results suit the arguments; `agent probe` takes real ones",
        ]
      : []),
  ];
}
