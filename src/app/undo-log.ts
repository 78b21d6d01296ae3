import type { UndoLog } from "../config/undo-log.js";

/** The undo log in a state folder, loaded on first use: a call that changes no file pays nothing for it. */
export function lazyUndoLog(home: string): UndoLog {
  const loaded = async () => (await import("../sandbox/undo/log.js")).undoLogIn(home);
  return {
    begin: async (step) => (await loaded()).begin(step),
    finish: async (run, calls, marksOf) => (await loaded()).finish(run, calls, marksOf),
  };
}
