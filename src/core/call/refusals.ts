import type { Tally } from "../chain/rows.js";
import { haltedBy } from "../gate/quotas.js";
import type { SessionTransaction } from "../ledger.js";
import type { Policy } from "../ports.js";

/** Counts a refused or failed attempt against its owner's quota, and returns the tally of its run. */
export async function afterRefusal(
  { quotas, session }: SessionTransaction,
  tally: Tally,
  { project }: Policy,
  now: number,
): Promise<Tally> {
  const used = await quotas.use(session, "refusals", now);
  return { ...tally, halted_in: haltedBy(used, project.settings.quotas.refusals, now) };
}
