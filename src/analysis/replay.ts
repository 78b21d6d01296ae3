import type { RecordedAnswer } from "../core/chain/records.js";
import { withYes } from "../core/gate/approvals/answers.js";
import type { Call } from "../core/gate/call.js";
import { advance, decide } from "../core/gate/decide.js";
import type { Code, Decision, Verdict } from "../core/gate/decision.js";
import type { Grant } from "../core/gate/grant.js";
import type { JsonObject } from "../core/gate/json.js";
import { addMarks, type Marks, WORKSPACE_SOURCE } from "../core/gate/marks.js";
import { narrowToPrincipal } from "../core/gate/narrow.js";
import { countersOf, isCounting } from "../core/gate/permits/counts.js";
import type { Condition, Tests } from "../core/gate/permits/terms.js";
import { withSteps } from "../core/gate/plans.js";
import type { State } from "../core/gate/state.js";
import { pacedMap } from "../platform/pacer.js";
import { type HistoryEvent, type PastCall, without } from "./history.js";
import { PastCounts } from "./past-counts.js";
import { resolveIn } from "./plans.js";
import { approve, nextRun, openingState, playAll, withExistence } from "./play.js";
import { opOf, type Script } from "./question.js";
import { missesOf, type Subject } from "./subject.js";

/** A call that would get another verdict. */
export interface Change {
  /** The run that it was recorded in, and its record's number there; or its place in a file, from 1. */
  readonly run?: string;
  readonly call: number;
  readonly op: string;
  readonly args: JsonObject;
  readonly was: Verdict;
  readonly now: Verdict;
  readonly codes: readonly Code[];
  readonly reason: string;
  readonly misses: readonly string[];
  /** What a person answered at the time. */
  readonly answer?: RecordedAnswer["answer"];
}

/** How a declaration would have decided earlier calls. */
export interface Replay {
  readonly agent: string;
  readonly calls: number;
  /** The calls that could not be judged, since their arguments were too large to keep. */
  readonly skipped: number;
  readonly changes: readonly Change[];
}

/** A recorded call, decided again. */
export interface Judged {
  readonly past: PastCall;
  readonly state: State;
  readonly call: Call;
  readonly decision: Decision;
  /** What the search for permits has worked out about it, and asks for many times. */
  destinations?: readonly (readonly [string, readonly Condition[]])[];
  parties?: ReadonlyMap<string, Tests>;
}

/** Decides the calls of some sessions again, in the order in which they were made, since constraints count across them. */
export async function rejudge(
  subject: Subject,
  sessions: readonly (readonly HistoryEvent[])[],
): Promise<Judged[]> {
  const counts = new PastCounts();
  const judged: Judged[] = [];
  const turns = sessions.flatMap((events) => {
    const session = rejudging(subject, events, counts, judged);
    let at = 0;
    return events.map((event) => {
      at = Math.max(at, "at" in event ? event.at : 0);
      return { at, session };
    });
  });
  await pacedMap(
    turns.sort((a, b) => a.at - b.at),
    ({ session }) => session.next(),
  );
  return judged;
}

/** Replays one event per step. A call that ran is assumed to run again unless it is refused, as if approved. */
function* rejudging(
  subject: Subject,
  events: readonly HistoryEvent[],
  counts: PastCounts,
  judged: Judged[],
): Generator<void> {
  const waiting = new Map<string, Call>();
  const ranAtOnce = new Set<string>();
  const ran = new Set<number>();
  let { grant } = subject;
  let state = openingState({});
  const counted = (call: Call, at: number) => ({
    ...state,
    counts: counts.at(at, countersOf([grant], call, state.facts)),
  });
  const run = (
    call: Call,
    decision: Decision,
    { seq, at, marks: recorded }: Pick<PastCall, "seq" | "at" | "marks">,
  ) => {
    if (decision.verdict !== "allow") return;
    ran.add(seq);
    counts.add(call.name, decision.increments ?? [], at);
    state = marked(
      advance(state, decision),
      without(recorded, { untrusted: [call.name], private: [call.name] }),
    );
  };

  for (const event of events) {
    switch (event.kind) {
      case "run": {
        const { starter, goal, facts } = event.terms;
        grant = narrowToPrincipal(subject.grant, starter);
        state = marked({ ...nextRun(state), starter, goal, facts }, event.marks);
        ran.clear();
        break;
      }
      case "call": {
        const { op, args, verdict, approval, spent, returned, seq, marks } = event;
        state = { ...state, spent: { ...state.spent, ...spent }, returned };
        if (args === undefined) {
          if (verdict === "allow") ran.add(seq);
          state = marked(state, marks);
          break;
        }
        const resolved = {
          ...resolveIn(subject, grant, { ...op, args }, state),
          ...event.facts,
          at: event.at,
        };
        const call = withExistence(resolved, hadFiles(event));
        state = counted(call, event.at);
        const decision = decide([grant], state, call);
        judged.push({ past: event, state, call, decision });
        if (approval && decision.verdict === "ask") waiting.set(approval.id, call);
        if (approval && decision.verdict === "allow") ranAtOnce.add(approval.id);
        const goesOn = verdict === "allow" && decision.verdict === "ask";
        run(call, goesOn ? approve(grant, state, call) : decision, event);
        break;
      }
      case "answer": {
        // A person who would not have been asked would not have answered.
        const { id, answer, ask } = event.approval;
        if (waiting.has(id) && answer && answer.answer !== "deny")
          state = withYes(state, ask.offer, { ...answer, answer: answer.answer });
        break;
      }
      case "resumed": {
        const { approval, seq, marks } = event;
        const call = waiting.get(approval.id);
        if (call) run(call, approve(grant, counted(call, event.at), call), event);
        if (ranAtOnce.has(approval.id)) {
          const { name } = approval.ask.sealed.op;
          ran.add(seq);
          state = marked(state, without(marks, { untrusted: [name], private: [name] }));
        }
        break;
      }
      case "planned":
        if (grant.planner !== undefined) state = { ...state, plan: withSteps(state.plan, event.steps) };
        break;
      case "heard":
        state = marked(state, event.marks);
        break;
      case "result":
        if (ran.has(event.call)) state = marked(state, event.marks);
        break;
    }
    yield;
  }
}

/** Which recorded verdicts this declaration would change. */
export async function replayHistory(
  subject: Subject,
  sessions: AsyncIterable<readonly HistoryEvent[]>,
): Promise<Replay> {
  const changes: Change[] = [];
  let [calls, skipped] = [0, 0];
  for await (const batch of batchesOf(subject.grant, sessions)) {
    const judged = await rejudge(subject, batch);
    calls += judged.length;
    skipped += batch.flat().filter(({ kind }) => kind === "call").length - judged.length;
    for (const { past, call, decision } of judged) {
      if (decision.verdict === past.verdict) continue;
      const answer = past.approval?.answer?.answer;
      changes.push({
        run: past.run,
        call: past.seq,
        op: opOf(call),
        args: call.args,
        ...changeOf(subject.grant, past.verdict, decision),
        answer,
      });
    }
  }
  return { agent: subject.grant.agent, calls, skipped, changes };
}

/** Batches sessions for replay: one at a time, unless a constraint counts across them. */
async function* batchesOf({ constraints = [] }: Grant, sessions: AsyncIterable<readonly HistoryEvent[]>) {
  const together: (readonly HistoryEvent[])[] = [];
  for await (const session of sessions) {
    if (constraints.some(isCounting)) together.push(session);
    else yield [session];
  }
  yield together;
}

/** Which of a script's verdicts this declaration would change. `verdicts` are those that it got before. */
export function replayScript(subject: Subject, script: Script, verdicts: readonly Verdict[]): Replay {
  const calls = script.calls.map((step, at) => ({
    ...step,
    approved: step.approved ?? verdicts[at] === "allow",
  }));
  const changes = playAll(subject, { ...script, calls }).flatMap(
    ({ step: { op, args = {} }, decision }, at) => {
      const was = verdicts[at] ?? decision.verdict;
      return was === decision.verdict
        ? []
        : [{ call: at + 1, op, args, ...changeOf(subject.grant, was, decision) }];
    },
  );
  return { agent: subject.grant.agent, calls: calls.length, skipped: 0, changes };
}

/** Whether the files that an outbound call named existed then. The disk may have changed since. */
export function hadFiles({ verdict, marks, approval }: PastCall): boolean | undefined {
  if (approval) return approval.ask.outbound && approval.ask.carries.includes(WORKSPACE_SOURCE);
  return verdict === "allow" ? marks.private.includes(WORKSPACE_SOURCE) : undefined;
}

function changeOf(grant: Grant, was: Verdict, decision: Decision) {
  const { verdict: now, codes, reason } = decision;
  return { was, now, codes, reason, misses: missesOf(grant, decision) };
}

function marked(state: State, marks: Marks): State {
  return { ...state, marks: addMarks(state.marks, marks) };
}
