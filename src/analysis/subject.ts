import type { Agent } from "../config/agent.js";
import { describeMisses } from "../config/permit-misses.js";
import type { Call } from "../core/gate/call.js";
import type { Decision } from "../core/gate/decision.js";
import type { Grant } from "../core/gate/grant.js";
import type { Principal, State } from "../core/gate/state.js";
import type { Setting } from "../core/grants/agent.js";

/** A call before its facts are looked up. */
export type Attempt = Pick<Call, "kind" | "name" | "args">;

/** The guard's first step, which looks up a call's facts. It starts no integration. */
export type Resolver = (attempt: Attempt, grant: Grant) => Call;

/** A declaration under analysis. */
export interface Subject {
  readonly agent: Agent;
  readonly grant: Grant;
  readonly setting: Setting;
  readonly resolve: Resolver;
  /** The tools that, by the catalog, tell no site what they are asked, whatever their host. */
  readonly ownReads?: readonly string[];
  /** The pause or flag that is on it now, if `could` is to take that into account. */
  readonly restraints?: Pick<State, "paused" | "earned" | "flag">;
  /** One of the pinned prompts, if this tool gets prompts and there is a lock file to ask. */
  readonly somePrompt?: (tool: string) => string | undefined;
}

/** The principal of simulated runs. It is an admin, since that role narrows a declaration least. */
export const ANY_ADMIN: Principal = { name: "admin", role: "admin", via: "person" };

/** The place of a permit in its declaration, counted from 1; or 0, if it is not there. */
export function permitNumber({ permits }: Grant, id: string): number {
  return permits.findIndex((permit) => permit.id === id) + 1;
}

/** Why each permit for the call did not lift the ask, in plain words. */
export function missesOf(grant: Grant, { misses }: Decision): string[] {
  return describeMisses(misses.map((miss) => ({ ...miss, number: permitNumber(grant, miss.permit) })));
}
