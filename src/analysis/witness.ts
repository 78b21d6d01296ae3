// Finds the shortest sequence of calls in which a session with an untrusted mark makes a given call without asking.
import type { Call } from "../core/gate/call.js";
import { decide } from "../core/gate/decide.js";
import type { Decision } from "../core/gate/decision.js";
import type { Grant } from "../core/gate/grant.js";
import type { Json } from "../core/gate/json.js";
import type { Marks } from "../core/gate/marks.js";
import { needsPermit } from "../core/gate/permits/permits.js";
import type { State } from "../core/gate/state.js";
import type { Move } from "./moves.js";
import { callOf, openingState, play, withExistence } from "./play.js";
import { opOf, type Script, type Step } from "./question.js";
import { vouchedFor, withValue } from "./samples.js";
import type { Subject } from "./subject.js";

/** A step, with its facts looked up. */
interface Planned {
  readonly step: Step;
  readonly call: Call;
}

/** A first call that marks a session, and the marks that it adds. */
export interface Opener extends Planned {
  readonly marks: Marks;
}

/** Calls that have been played, and the state that they lead to. */
export interface Trail {
  readonly script: Script;
  readonly state: State;
}

/** What a goal that no person typed is marked as. */
export const UNTYPED_GOAL = "goal";

/** Lists the single calls that can mark an empty session: by their result, by an error, or after an approval. */
export function openersAmong(grant: Grant, moves: readonly Move[]): Opener[] {
  const openers = moves.flatMap(({ call }) =>
    variantsOf(call).flatMap((planned) => {
      const failing = { ...planned, step: { ...planned.step, result: { isError: true } } };
      const ways = call.kind === "tool" ? [planned, failing] : [planned];
      const trails = ways.map((way) =>
        extended(grant, { script: { calls: [] }, state: openingState({}) }, way),
      );
      const marking = trails.find((trail) => trail?.state.marks.untrusted.length);
      const step = marking?.script.calls[0];
      return step ? [{ step, call: planned.call, marks: marking.state.marks }] : [];
    }),
  );
  const rank = ({ step }: Opener) => (step.approved ? 2 : 0) + (step.result ? 1 : 0);
  return openers.sort((a, b) => rank(a) - rank(b));
}

/** Builds the goal, facts and earlier calls that give a move's values their origins. Undefined if one is refused. */
export function preludeOf(subject: Subject, { samples }: Move, marks?: Script["marks"]): Trail | undefined {
  const { goal, facts } = vouchedFor(samples);
  const opening = {
    ...(goal && { goal }),
    ...(Object.keys(facts).length > 0 && { facts }),
    ...(marks && { marks }),
  };
  const results = new Map<string, Json[]>();
  for (const { from, value } of samples) {
    if (from?.kind === "result")
      results.set(from.tool, [...(results.get(from.tool) ?? []), withValue({}, from.field, value)]);
  }
  const marking = (tool: string) => Number(subject.grant.tools[tool]?.label.result !== "system");
  let trail: Trail | undefined = { script: { ...opening, calls: [] }, state: openingState(opening) };
  for (const [name, result] of [...results].sort(([a], [b]) => marking(a) - marking(b))) {
    const step = { op: opOf({ kind: "tool", name }), result };
    trail &&= extended(subject.grant, trail, { step, call: callOf(subject, step) });
  }
  return trail;
}

/**
 * Builds a script that ends with the move being allowed in a marked session, with a decision that `shows` the
 * finding. The session starts already marked, and holding `held`, only if no call can mark it that way.
 */
export function witnessFor(
  subject: Subject,
  move: Move,
  {
    openers,
    held,
    shows,
  }: { openers: readonly Opener[]; held: string[]; shows: (decision: Decision) => boolean },
): Script | undefined {
  const { grant } = subject;
  const ending = (trail: Trail | undefined): Script | undefined => {
    if (trail === undefined || trail.state.marks.untrusted.length === 0) return undefined;
    for (const planned of variantsOf(move.call)) {
      const step = withinBudget(grant, trail.state, planned);
      const { decision } = play(grant, trail.state, step, planned.call);
      if (decision.verdict === "allow" && shows(decision)) {
        return { ...trail.script, calls: [...trail.script.calls, { ...step, expect: "allow" }] };
      }
    }
    return undefined;
  };
  const prelude = preludeOf(subject, move);
  let script = ending(prelude);
  // Openers were resolved without the permits, which decide even a first call if one of them sets a limit.
  const resolved = ({ step, call }: Planned) => ({
    step,
    call: needsPermit(grant, call) ? callOf(subject, step) : call,
  });
  for (const opener of openers) script ??= prelude && ending(extended(grant, prelude, resolved(opener)));
  return script ?? ending(preludeOf(subject, move, { untrusted: [UNTYPED_GOAL], private: held }));
}

/** The call as it is and, if it names files, with those files existing. */
function variantsOf(call: Call): Planned[] {
  const { args, element } = call;
  const step = { op: opOf(call), ...(Object.keys(args).length > 0 && { args }), ...(element && { element }) };
  if (call.files.length === 0) return [{ step, call }];
  return [false, true].map((exists) => ({ step: { ...step, exists }, call: withExistence(call, exists) }));
}

/** The trail with one more call that ran, approved by a person if it had to be. */
function extended(grant: Grant, { script, state }: Trail, planned: Planned): Trail | undefined {
  const step = withinBudget(grant, state, planned);
  const { decision, ran, state: after } = play(grant, state, { ...step, approved: true }, planned.call);
  const played = { ...step, ...(decision.verdict === "ask" && { approved: true }), expect: decision.verdict };
  return ran ? { script: { ...script, calls: [...script.calls, played] }, state: after } : undefined;
}

/** Starts a new run for a step if the budget is spent. Marks outlast a run, so a budget cannot prevent the call. */
function withinBudget(grant: Grant, state: State, { step, call }: Planned): Step {
  return decide([grant], state, call).codes.includes("over_budget") ? { ...step, new_run: true } : step;
}
