import { dirname, join } from "node:path";
import { readLock } from "../config/lock.js";
import type { Machine } from "../config/machine.js";
import { pinChanges } from "../config/pin-changes.js";
import { own, sameJson } from "../core/gate/json.js";

/** Does work that may pin definitions, as `init` does, and then adds each pin that it changed to the history. */
export async function recordingPins(
  machine: Machine,
  file: string,
  work: () => Promise<void>,
): Promise<void> {
  const lockFile = join(dirname(file), "mastbound.lock");
  const before = readLock(lockFile);
  await work();
  const pinned = Object.entries(readLock(lockFile)).filter(
    ([name, pin]) => !sameJson(own(before, name), pin),
  );
  if (pinned.length === 0) return;
  // Loaded here, so that `doctor`, which shares a command group with `init`, runs where the database driver cannot load.
  const [{ withLedger }, { localAdministration }] = await Promise.all([
    import("../host/ledger.js"),
    import("../host/administration.js"),
  ]);
  await withLedger(
    machine,
    file,
    async (ledger) => {
      for (const [name, pin] of pinned) {
        const pinning = { integration: { name }, pin, changes: pinChanges(own(before, name), pin) };
        await localAdministration(ledger, machine, { file }).pin(pinning, async () => {}, "mastbound init");
      }
    },
    "create",
  );
}
