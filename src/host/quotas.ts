import type { Policy } from "../config/policy.js";
import { MastboundError } from "../core/base/errors.js";
import { mayStart } from "../core/gate/quotas.js";
import { ownerOf } from "../core/sessions/sessions.js";
import type { Ledger } from "../store/ledger.js";

/**
 * Counts a new session or run against its owner's quota, and throws past it. Call it after adding any marks that the
 * request brings: its caller may go on in the run that it has.
 */
export async function countStart(ledger: Ledger, policy: Policy, owner: string, now: number): Promise<void> {
  const limit = policy.project.settings.quotas.starts;
  if (mayStart(await ledger.quotas.use(ownerOf(policy, owner), "starts", now), limit)) return;
  throw new MastboundError(
    "too_many_tries",
    `this owner has started ${limit} sessions and runs of ${policy.agent.grant.agent} in this hour, which is the limit`,
    "Wait for the next hour, or raise `quotas.starts` in mastbound.yaml.",
  );
}
