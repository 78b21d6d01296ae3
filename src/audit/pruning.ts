// Old runs go whole, so every chain that stays is whole. A session goes with its last run.

import type { Run } from "../core/chain/rows.js";
import { spentBy } from "../core/sessions/run-clock.js";
import type { Ledger } from "../store/ledger.js";
import { chainFault, type RunFault } from "./verify.js";

/** Which runs to prune, and who asked for it. */
export interface Pruning {
  /** Only runs whose last record is older than this. */
  readonly before: number;
  readonly by: string;
  readonly now: number;
  /** Count them, and remove nothing. */
  readonly dryRun?: boolean;
}

/** What was pruned. A broken chain is kept, since pruning it would hide that it was tampered with. */
export interface Pruned {
  readonly runs: number;
  readonly records: number;
  readonly sessions: number;
  readonly broken: readonly RunFault[];
}

/** Removes the old runs, and leaves a signed note for each. Then it prunes the old sessions that have none left. */
export async function pruneLedger(ledger: Ledger, pruning: Pruning): Promise<Pruned> {
  const cited = await ledger.oversight.cases.citedRuns();
  const liveChats = new Set<string>();
  const liveSessions = new Set(await ledger.drafts.writers());
  const broken: RunFault[] = [];
  let [runs, records, sessions] = [0, 0, 0];
  // The newest come first, so a chat's last turn is met before those on whose transcripts it goes on.
  for await (const run of ledger.runs()) {
    const stays = cited.has(run.id) || liveChats.has(run.session) || !(await isOld(ledger, run, pruning));
    const fault = stays ? undefined : await chainFault(ledger, run);
    if (fault !== undefined) broken.push({ run: run.id, fault });
    if (!stays && fault === undefined && (pruning.dryRun || (await remove(ledger, run, pruning)))) {
      runs += 1;
      records += run.records;
    } else {
      liveSessions.add(run.session);
      if (await ledger.drivenRuns.find(run.id)) liveChats.add(run.session);
    }
  }
  for (const id of await ledger.sessionsBefore(pruning.before)) {
    if (liveSessions.has(id)) continue;
    if (
      pruning.dryRun ||
      (await ledger.inSession(id, (transaction) => transaction.pruneSession(pruning.now)))
    )
      sessions += 1;
  }
  if (!pruning.dryRun) {
    await ledger.idempotencyKeys.deleteExpired(pruning.now);
    await ledger.quotas.deleteExpired(pruning.now);
    await ledger.modelDoor.dropPruned();
    await ledger.erasure.dropPrunedEvidence();
  }
  return { runs, records, sessions, broken };
}

/**
 * Whether a run is old enough to prune. One that was never ended counts once its time is spent and its
 * approvals have expired.
 */
async function isOld(ledger: Ledger, run: Run, { before, now }: Pruning): Promise<boolean> {
  if (run.started_at >= before) return false;
  // A last record that cannot be read is for `chainFault` to report.
  const last = await ledger.recordAt(run.id, run.records).catch(() => undefined);
  if (last !== undefined && last.record.at >= before) return false;
  if (run.ended_at !== null) return true;
  const { budget } = await ledger.grant(run.terms.grant);
  return run.tally.asks_until < before && spentBy(run, now).duration >= budget.duration;
}

function remove(ledger: Ledger, run: Run, { by, now }: Pruning): Promise<boolean> {
  return ledger.inSession(run.session, async (transaction) => {
    const unchanged = (await transaction.run(run.id))?.head === run.head;
    if (unchanged) await transaction.prune(run, by, now);
    return unchanged;
  });
}
