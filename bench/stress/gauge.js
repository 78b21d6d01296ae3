// Loaded into each replica. It tells the harness how much memory is in use, dies inside an undo when it is told to,
// and ends with the harness.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const CHANGES = ["renameSync", "unlinkSync", "rmdirSync", "mkdirSync", "symlinkSync", "fchmodSync"];

process.on("message", ({ dieAtChange }) => {
  if (dieAtChange) countDown(dieAtChange);
  else globalThis.gc();
  process.send(process.memoryUsage());
});
process.on("disconnect", () => process.exit());
process.channel.unref();

/** An undo's changes take under a millisecond, so no signal from outside could be aimed between two of them. */
function countDown(left) {
  for (const name of CHANGES) {
    const change = fs[name];
    fs[name] = (...args) => {
      // Only an undo reaches a path through an open folder, or sets an open file's mode.
      const isUndo = name === "fchmodSync" || args.some((arg) => `${arg}`.startsWith("/proc/self/fd/"));
      if (isUndo && --left === 0) process.kill(process.pid, "SIGKILL");
      return change(...args);
    };
  }
  syncBuiltinESMExports();
}
