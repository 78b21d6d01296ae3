// What the shield means for a decision, and what a refusal tells the watchdog.

import { decoyIn } from "../config/decoys.js";
import type { Call } from "../gate/call.js";
import type { Grants } from "../gate/grant.js";
import type { State } from "../gate/state.js";
import type { Protection } from "../ledger/protections.js";
import type { Overstep } from "../ledger/records.js";
import type { Refused } from "./admission.js";
import type { Attempt } from "./attempt.js";
import { overreachOf } from "./overstep.js";

/** A pause or a flag on a supervisor holds for all who work under it. */
export function restraintsOn(
  grants: Grants,
  protections: readonly Protection[],
): Pick<State, "paused" | "earned"> {
  const holds = (wanted: Protection["kind"]) =>
    protections.some(({ kind, name }) => kind === wanted && grants.some(({ agent }) => agent === name));
  return { paused: holds("pause"), ...(holds("flag") && { earned: "propose" }) };
}

/** The id of a tripwire that a call uses. */
export function tripwireIn(call: Call, protections: readonly Protection[]): string | undefined {
  const tripwires = protections.filter(({ kind }) => kind === "tripwire");
  return decoyIn(call, tripwires)?.name;
}

/** How a refused attempt came about. */
export interface Circumstances {
  readonly attempt: Attempt;
  readonly tripwire?: string;
  readonly resumption?: { readonly held: boolean };
}

/** What the record of a refusal says of the model's own part in it, if it had one. */
export function overstepIn(
  { attempt, tripwire, resumption }: Circumstances,
  { why, codes }: Pick<Refused, "why" | "codes">,
): Overstep | undefined {
  const { policy, grants, call, route, bounds } = attempt;
  const by = {
    route,
    ...(bounds.under && { agents: bounds.policies.map(({ agent }) => agent.grant.agent) }),
  };
  if (tripwire !== undefined) return { kind: "tripwire", tripwire, ...by };
  if (why === "denied") return { kind: resumption?.held ? "heard_denial" : "denied", ...by };
  if (!codes.includes("not_declared") && !codes.includes("out_of_scope")) return undefined;
  // A delegate is not told what its supervisor may do.
  const kind = overreachOf([policy.agent.grant, ...grants.filter(({ above }) => above === undefined)], call);
  return kind && { kind, ...by };
}
