import { type Cost, exhaustedBy } from "./budget.js";
import type { Call } from "./call.js";
import { builtInRow } from "./capabilities.js";
import { CODES, type Code, type Decision, type Shown, VERDICTS } from "./decision.js";
import { mayCommit } from "./desktop.js";
import { changesFiles, isOutbound, isUnreviewed, marksSentWith, predictedMarks, sourceOf } from "./flow.js";
import { COVERED_BY, type Grant, type Grants, isUnknownTool, labelIn, workspaceAccess } from "./grant.js";
import { own } from "./json.js";
import { type Effect, effectsOf, isHighImpact } from "./label.js";
import { addMarks, NO_MARKS, union, WORKSPACE_MARKS } from "./marks.js";
import { constraintFault } from "./permits/constraints.js";
import { countFault, countsAfter, incrementsOf } from "./permits/counts.js";
import { needsPermit, type Permission, permissionFor } from "./permits/permits.js";
import { afterDecision, liftFor } from "./plans.js";
import {
  aboveItsEffects,
  askReason,
  HALTED,
  notHeld,
  outOfScope,
  overBudget,
  PAUSED,
  TOO_LATE_TO_PLAN,
  unpinned,
} from "./reasons.js";
import { changesSettings, isOutside, scopeFault, signedInSources } from "./scope.js";
import type { State } from "./state.js";
import { withoutStaleAnswers } from "./unconfined.js";
import { onlyWatches } from "./watching.js";

type Refusal = readonly [Code, string];

const NO_PERMISSION: Permission = { carries: false, misses: [] };

/**
 * The one place that decides. A call must pass every grant: refuse beats ask, and ask beats allow. `shown` is
 * given only when a person has approved this exact call.
 */
export function decide(grants: Grants, state: State, call: Call, shown?: Shown): Decision {
  const heeded = withoutStaleAnswers(state, call);
  return grants.map((grant) => judge(grant, withWorkspace(grant, heeded), call, shown)).reduce(stricter);
}

/** The state after a decision: every attempt is paid for, and only an allowed call marks, counts or uses a permit. */
export function advance(state: State, decision: Decision): State {
  const { verdict, cost, marks, permits, increments = [] } = decision;
  const steps = state.spent.steps + cost.steps;
  if (verdict !== "allow") return { ...state, spent: { ...state.spent, steps } };
  let uses = state.uses;
  for (const { id, counted } of permits) {
    if (counted) uses = { ...uses, [id]: (own(state.uses, id) ?? 0) + 1 };
  }
  const spent = { ...state.spent, steps, tool_calls: state.spent.tool_calls + cost.tool_calls };
  return {
    ...state,
    spent,
    uses,
    ...((decision.steps || decision.plan) && { plan: afterDecision(state, decision) }),
    counts: countsAfter(state, increments),
    marks: addMarks(state.marks, marks),
  };
}

/** Adds the workspace's marks if the agent's program can read it. */
function withWorkspace(grant: Grant, state: State): State {
  return workspaceAccess([grant]) === "none"
    ? state
    : { ...state, marks: addMarks(state.marks, WORKSPACE_MARKS) };
}

function judge(grant: Grant, state: State, call: Call, shown: Shown | undefined): Decision {
  // An approved call already paid its step when it asked.
  const cost = { steps: shown === undefined ? 1 : 0, tool_calls: call.kind === "tool" ? 1 : 0 };
  // No other reason is given, so that a halted or paused agent cannot probe the other rules.
  if (state.halted) return refuse([["over_budget", HALTED]], [], cost);
  if (state.paused || call.tripped) return refuse([["paused", PAUSED]], [], cost);
  const label = labelIn(grant, call);
  if (label === undefined) {
    return refuse([["not_declared", notHeld(grant, call)], ...budgetRefusal(grant, state, cost)], [], cost);
  }

  const effects = effectsOf(label, call.args);
  const outbound = isOutbound(call, label, effects, state.marks.private);
  const { increments, fault: uncountable } = incrementsOf(grant, call, state.facts);
  const use = { changes: changesFiles(effects), outbound };
  const fault =
    scopeFault(grant, call, use) ??
    constraintFault(grant, call, state) ??
    uncountable ??
    countFault(increments, state);
  const refusals = [
    ...declarationRefusal(grant, call, effects),
    ...scopeRefusal(grant, call, fault),
    ...budgetRefusal(grant, state, cost),
  ];
  if (refusals.length > 0) return refuse(refusals, effects, cost);
  const plans = builtInRow(call)?.rule === "plan";
  if (plans && state.marks.untrusted.length > 0)
    return refuse([["after_untrusted", TOO_LATE_TO_PLAN]], effects, cost);

  const sent = outbound ? marksSentWith(call) : NO_MARKS;
  const held = addMarks(state.marks, sent);
  const carries = outbound ? held.private : [];
  // A connection can send more after the host replies, so it counts as marked already. It cannot wait for a person.
  const connects = call.kind === "host";
  const marked = held.untrusted.length > 0;
  const planned = liftFor(grant, call, state, { label, effects, carries, sent });
  const goesOn = planned.acts || personLetsItGoOn(state);
  const afterUntrusted = marked && !connects && effects.some(isHighImpact) && !goesOn;
  const exfiltration = (marked || connects) && carries.length > 0 && !planned.carries;
  const permission =
    afterUntrusted || exfiltration ? permissionFor(grant, label, call, state, carries) : NO_PERMISSION;
  const { permit } = permission;
  // Only the declaration sets limits, so a permit from a person's answer does not count here.
  const limited = needsPermit(grant, call);
  const declared = limited
    ? permissionFor(grant, label, call, { ...state, similar: [] }, exfiltration ? carries : [])
    : NO_PERMISSION;

  const asked: Code[] = [];
  if (grant.ask_first.includes(call.name)) asked.push("ask_first");
  if (isUnearned(effects, state)) asked.push("not_earned");
  if (afterUntrusted && permit === undefined) asked.push("after_untrusted");
  if (exfiltration && !permission.carries) asked.push("exfiltration");
  if (isUnreviewed(call)) asked.push("unreviewed");
  if (call.stopped) asked.push("reviewer");
  if (mayCommit(call)) asked.push("may_commit");
  if (limited && declared.permit === undefined) asked.push("outside_permits");
  if (changesSettings(call, use.changes, marked)) asked.push("settings_file");
  if (call.newPackages) asked.push("new_package");
  if (isUnknownTool(grant, call)) asked.push("unknown_tool");
  const readsOutside = call.files.some((file) => isOutside(grant, file, use));
  if (readsOutside) asked.push("outside_workspace");

  // An approval covers all of the ask or none of it, so that a new card never hides an older reason.
  const holding = shown !== undefined && covers(shown, asked, carries) ? [] : asked;
  const watched = onlyWatches(grant, call, holding);
  const codes = watched ? [] : holding;
  const used = declared.permit ?? (afterUntrusted || permission.carries ? permit : undefined);
  return {
    verdict: codes.length === 0 ? "allow" : connects ? "refuse" : "ask",
    codes,
    would_ask: watched ? holding : undefined,
    reason: codes.length > 0 ? askReason(call, codes, held.untrusted, carries, state.flag) : "",
    effects,
    outbound,
    carries,
    cost,
    marks: addMarks(predictedMarks(call, label, effects, sent), {
      untrusted: [],
      // A label that calls the workspace's files public says nothing of any others.
      private: [...signedInSources(grant, call), ...(readsOutside ? [sourceOf(call)] : [])],
    }),
    permits: used ? [{ id: used.id, counted: used.times !== undefined }] : [],
    increments: increments.length > 0 ? increments : undefined,
    steps: planned.step === undefined ? undefined : [planned.step],
    plan: plans ? (call.steps ?? []) : undefined,
    misses: codes.length > 0 ? (limited ? declared : permission).misses : [],
  };
}

function declarationRefusal(grant: Grant, call: Call, effects: readonly Effect[]): Refusal[] {
  const above = effects.filter((effect) => !grant.effects.includes(effect));
  if (above.length > 0) return [["not_declared", aboveItsEffects(grant, call, above)]];
  return call.unpinned ? [["not_declared", unpinned(call)]] : [];
}

function scopeRefusal(grant: Grant, call: Call, fault: string | undefined): Refusal[] {
  return fault === undefined ? [] : [["out_of_scope", outOfScope(grant, call, fault)]];
}

function budgetRefusal(grant: Grant, state: State, cost: Cost): Refusal[] {
  const part = exhaustedBy(cost, grant.budget, state.spent);
  return part === undefined ? [] : [["over_budget", overBudget(grant, part)]];
}

function refuse(refusals: readonly Refusal[], effects: readonly Effect[], cost: Cost): Decision {
  return {
    verdict: "refuse",
    codes: refusals.map(([code]) => code),
    reason: refusals.map(([, reason]) => reason).join("; "),
    effects,
    outbound: false,
    carries: [],
    cost,
    marks: NO_MARKS,
    permits: [],
    misses: [],
  };
}

function isUnearned(effects: readonly Effect[], { earned }: State): boolean {
  return earned !== undefined && effects.some((effect) => !COVERED_BY[earned].includes(effect));
}

/** Whether a `task` or `session` answer lifts rule 7. A `session` answer holds only in that person's own runs. */
function personLetsItGoOn({ task, session, starter }: State): boolean {
  return task || (starter.via === "person" && session.includes(starter.name));
}

function covers(shown: Shown, codes: readonly Code[], carries: readonly string[]): boolean {
  return (
    codes.every((code) => shown.codes.includes(code)) && carries.every((name) => shown.private.includes(name))
  );
}

function stricter(a: Decision, b: Decision): Decision {
  const [milder, worse] = VERDICTS.indexOf(b.verdict) > VERDICTS.indexOf(a.verdict) ? [a, b] : [b, a];
  const behind = milder.verdict === worse.verdict ? [...worse.codes, ...milder.codes] : worse.codes;
  const increments = [a, b].flatMap((decision) => decision.increments ?? []);
  const watched = CODES.filter((code) => a.would_ask?.includes(code) || b.would_ask?.includes(code));
  return {
    ...worse,
    ...(worse.verdict === "allow" && watched.length > 0 && { would_ask: watched }),
    codes: CODES.filter((code) => behind.includes(code)),
    effects: [...new Set([...a.effects, ...b.effects])],
    outbound: a.outbound || b.outbound,
    carries: union(a.carries, b.carries),
    marks: addMarks(a.marks, b.marks),
    permits: [...a.permits, ...b.permits],
    ...((a.steps || b.steps) && { steps: union(a.steps ?? [], b.steps ?? []) }),
    ...(increments.length > 0 && { increments }),
  };
}
