import type { UndoLog } from "../core/files/undo-log.js";
import type { Scan } from "../sandbox/scan/scan.js";
import type { Ledger } from "../store/ledger.js";

/** The undo log in a state folder, loaded on first use: a call that changes no file pays nothing for it. */
export function lazyUndoLog(home: string, { clock }: Pick<Ledger, "clock">, scan?: Scan): UndoLog {
  const loaded = async () =>
    (await import("../sandbox/undo/log.js")).undoLogIn(
      home,
      undefined,
      Date.now,
      (time) => clock.surely(time),
      scan,
    );
  return {
    begin: async (step) => (await loaded()).begin(step),
    finish: async (run, calls, marksOf) => (await loaded()).finish(run, calls, marksOf),
  };
}
