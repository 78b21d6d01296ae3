import { MastboundError } from "../base/errors.js";
import type { Spent } from "../gate/budget.js";
import type { Grant } from "../gate/grant.js";
import { narrowToDelegate } from "../gate/narrow.js";
import type { LedgerReader } from "../ledger.js";
import type { BuiltIns, CurrentPolicy, Policy } from "../ports.js";
import type { EffectiveGrants } from "../sessions/session-binding.js";

/** Finds another agent of the same project. */
export type Agents<P extends Policy> = (name: string) => {
  readonly policy: CurrentPolicy<P>;
  readonly builtIns: BuiltIns<P>;
};

/** Work that a supervisor handed down, as the ledger recorded it. */
export interface Handover<P extends Policy = Policy> {
  readonly seq: number;
  readonly policy: CurrentPolicy<P>;
  /** What the delegate's declaration granted, and what the run had spent, at that moment. */
  readonly grant: Grant;
  readonly spent: Spent;
}

/**
 * Reads a delegation's grant and spending from record `seq`. Throws unless that record allowed the agent at
 * level `under` to delegate.
 */
export async function recordedHandover(
  ledger: LedgerReader,
  run: string,
  seq: number,
  under: number | undefined,
): Promise<Omit<Handover, "policy">> {
  const { record, kept } = (await ledger.recordAt(run, seq)) ?? {};
  if (record?.kind === "decision" && record.verdict === "allow" && record.under === under && kept?.delegate) {
    return { seq, grant: kept.delegate, spent: record.spent };
  }
  throw new MastboundError(
    "not_found",
    "this agent did not delegate that work",
    "Use the ticket that it was given.",
  );
}

/** Narrows a supervisor's grants for its delegate. Editing the delegate's declaration can only narrow them further. */
export function handedDown<P extends Policy>(
  effectiveGrants: EffectiveGrants<P>,
  { seq, policy, grant, spent }: Handover<P>,
): EffectiveGrants<P> {
  const current = policy();
  const grants = narrowToDelegate(effectiveGrants.grants, [current.agent.grant, grant], spent);
  return { ...effectiveGrants, grants, policies: [current, ...effectiveGrants.policies], under: seq };
}
