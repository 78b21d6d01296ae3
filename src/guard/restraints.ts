import type { Policy } from "../config/policy.js";
import type { State } from "../gate/state.js";
import type { Protection } from "../ledger/protections.js";

/** What the shield's protections mean for an agent. One on a supervisor holds for all who work under it. */
export function restraintsOn(
  policies: readonly Policy[],
  protections: readonly Protection[],
): Pick<State, "paused" | "earned"> {
  const holds = (wanted: Protection["kind"]) =>
    protections.some(
      ({ kind, name }) => kind === wanted && policies.some(({ agent }) => agent.grant.agent === name),
    );
  return { paused: holds("pause"), ...(holds("flag") && { earned: "propose" }) };
}
