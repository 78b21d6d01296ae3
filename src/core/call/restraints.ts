// How the shield's pauses, flags and tripwires affect a decision, and what a refusal reports to the watchdog.

import { approversOf } from "../approvals/asks.js";
import type { Violation } from "../chain/records.js";
import type { Call } from "../gate/call.js";
import { capabilityLabel } from "../gate/capabilities.js";
import { type Grants, labelIn } from "../gate/grant.js";
import { effectsOf } from "../gate/label.js";
import type { Flag, State } from "../gate/state.js";
import { blameFor, onlyReads, stopsEveryone } from "../gate/strikes.js";
import { IN_CODE } from "../installation.js";
import type { Protection } from "../ledger.js";
import type { Attempt } from "../resolve/attempt.js";
import { decoyIn } from "../resolve/decoys.js";
import type { Refused } from "./admission.js";

/** Returns the pause and flag that apply to a run. Those on a supervisor also apply to all its delegates. */
export function restraintsOn(
  grants: Grants,
  protections: readonly Protection[],
): Pick<State, "paused" | "earned" | "flag"> {
  const held = (wanted: Protection["kind"]) =>
    protections.filter(({ kind, name }) => kind === wanted && grants.some(({ agent }) => agent === name));
  const [flag] = held("flag").sort((a, b) => b.until - a.until);
  return { paused: held("pause").length > 0, ...(flag && { earned: "propose", flag: flagFrom(flag) }) };
}

function flagFrom({ project, name, owner, until }: Protection): Flag {
  return {
    agent: name,
    everyone: owner === undefined,
    until: new Date(until).toISOString(),
    inCode: project === IN_CODE,
  };
}

/** The id of a tripwire that a call uses. */
export function tripwireIn(call: Call, protections: readonly Protection[]): string | undefined {
  const tripwires = protections.filter(({ kind }) => kind === "tripwire");
  return decoyIn(call, tripwires)?.name;
}

/** The context of a refused attempt. */
export interface RefusalContext {
  readonly attempt: Attempt;
  readonly tripwire?: string;
  readonly offered?: boolean;
  readonly resumption?: { readonly held: boolean };
}

/** Describes the model's violation for a refusal's record. Returns undefined if the model was not at fault. */
export function violationIn(
  { attempt, tripwire, resumption, offered }: RefusalContext,
  { why, codes }: Pick<Refused, "why" | "codes">,
): Violation | undefined {
  const { policy, grants, call, route, effectiveGrants } = attempt;
  const by = {
    route,
    ...(stopsEveryone(effectiveGrants.starter, approversOf(attempt)) && { everyone: true }),
    ...(effectiveGrants.under && { agents: effectiveGrants.policies.map(({ agent }) => agent.grant.agent) }),
  };
  if (tripwire !== undefined) return { kind: "tripwire", tripwire, ...by };
  const denied = why === "denied";
  const kind = blameFor({
    declared: policy.agent.grant,
    grants,
    call,
    codes,
    denied,
    held: resumption?.held,
    offered,
  });
  return kind && { kind, ...by, ...(!denied && isRead(attempt) && { reads: true }) };
}

/** Whether the call only reads. An undeclared tool may still have a label; one without a label may do anything. */
function isRead({ policy, call }: Attempt): boolean {
  const known = call.kind === "tool" ? policy.project.labels.get(call.name) : capabilityLabel(call.name);
  const label = labelIn(policy.agent.grant, call) ?? known;
  return label !== undefined && call.kind !== "delegate" && onlyReads(effectsOf(label, call.args));
}
