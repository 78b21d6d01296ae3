// A caller refers to an earlier call by an approval id or a ticket. The call's details come only from the ledger.

import { MastboundError } from "../base/errors.js";
import type { Secrets } from "../chain/redaction.js";
import { restoredArguments } from "../chain/stored.js";
import { may } from "../gate/access.js";
import type { Principal } from "../gate/state.js";
import type { Ledger } from "../ledger.js";
import type { Observed } from "./observer.js";
import type { CallRequest } from "./request.js";

/** Returns the call that an approval was created for. Throws if the approval is not in this session. */
export async function requestAskedIn(
  ledger: Ledger,
  session: string,
  id: string,
  secrets: Secrets,
): Promise<CallRequest> {
  const approval = /^\w{1,40}$/.test(id) ? await ledger.approval(id) : undefined;
  if (approval === undefined || approval.session !== session) {
    throw new MastboundError(
      "not_found",
      "this session has no such approval",
      "Make the call again to ask for a new approval.",
    );
  }
  return { ...approval.ask.sealed.op, args: restoredArguments(approval.ask, secrets) };
}

/** Looks up the allowed call that a ticket refers to. Throws unless this principal may drive its run. */
export async function callAllowedBy(
  ledger: Ledger,
  { run, seq }: Pick<Observed, "run" | "seq">,
  starter: Principal,
) {
  const found = await ledger.run(run);
  const { record, kept } = (await ledger.recordAt(run, seq)) ?? {};
  const observation = kept?.observation;
  if (
    found === undefined ||
    observation === undefined ||
    !may(starter, { kind: "drive run", starter: found.terms.starter })
  ) {
    const hint = "Report with the ticket that it was given.";
    throw new MastboundError("not_found", "this caller has no such call that was allowed", hint);
  }
  return {
    session: found.session,
    run,
    seq,
    observation,
    approval: record?.kind === "decision" ? record.approval : undefined,
  };
}
