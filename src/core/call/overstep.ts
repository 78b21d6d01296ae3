import type { Overreach } from "../chain/records.js";
import type { Call } from "../gate/call.js";
import { type Grant, type Grants, labelIn } from "../gate/grant.js";
import { own } from "../gate/json.js";
import { effectsOf } from "../gate/label.js";
import { changesFiles } from "../gate/outbound.js";
import { scopeFault } from "../gate/scope.js";

/**
 * Returns how the model exceeded its declaration, or undefined if the refusal is not the model's fault. It is
 * not if any of these grants covers the call (a role, a token or an edit removed it), if a pin changed, or if
 * the config has a wrong host. Pages never count: one out of scope is reported as missing, which is no clear
 * refusal.
 */
export function overreachOf(grants: Grants, call: Call): Overreach | undefined {
  const found = grants.map((grant) => beyond(grant, call));
  return found.includes(undefined) ? undefined : found[0];
}

function beyond(grant: Grant, call: Call): Overreach | undefined {
  const label = labelIn(grant, call);
  if (label === undefined) return "undeclared";
  const effects = effectsOf(label, call.args);
  if (effects.some((effect) => !grant.effects.includes(effect))) return "undeclared";
  const chosen = { ...call, missing: false, pages: undefined, host: own(grant.tools, call.name)?.host };
  return scopeFault(grant, chosen, { changes: changesFiles(effects), outbound: false })
    ? "out_of_scope"
    : undefined;
}
