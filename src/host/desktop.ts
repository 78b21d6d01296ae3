import { idleAt, spentBy } from "../core/sessions/run-clock.js";
import type { Ledger } from "../store/ledger.js";
import type { Desktop } from "../tools/desktop/desktop.js";

/** The desktop operations, loaded on first use. */
export function lazyDesktop(ledger: Ledger): () => Promise<Desktop> {
  let loading: Promise<Desktop> | undefined;
  return () => {
    loading ??= import("../tools/desktop/desktop.js").then(
      ({ Desktop }) => new Desktop((run) => isOver(ledger, run, Date.now())),
    );
    return loading;
  };
}

/** Whether a run can make no further call. Its caller may have left without ending it. */
async function isOver(ledger: Ledger, id: string, now: number): Promise<boolean> {
  const run = await ledger.run(id);
  if (run === undefined || run.ended_at !== null) return true;
  if (now >= idleAt(run.tally) && (await ledger.session(run.session))?.standing) return true;
  return spentBy(run, now).duration >= (await ledger.grant(run.terms.grant)).budget.duration;
}
