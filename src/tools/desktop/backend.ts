import { MastboundError } from "../../core/base/errors.js";
import type { GuestLine } from "./lines.js";
import type { Monitor } from "./monitor.js";

/** One way of restoring one snapshot. */
export interface Backend {
  /** The program of the virtual machine monitor, unless `cell.binary` names another. */
  readonly program: string;
  readonly args: readonly string[];
  /** The `PATH` on which it, and the programs that start it, are found. By default, the system's folders. */
  readonly path?: string;
  /** The files that the snapshot is made of. */
  readonly files: readonly string[];
  readonly needsKvm: boolean;
  /** A socket that the snapshot makes the monitor create, which an earlier one may have left behind. */
  readonly vsock?: string;
  /** Has the started monitor restore and resume the guest, and gives the way to its helper. */
  readonly restore: (monitor: Monitor) => Promise<GuestLine>;
}

/** For a snapshot whose guest could reach more than the helper's socket, or keep something for the next run. */
export function notSealed(what: string): MastboundError {
  const hint = "Make the snapshot again, with read-only disks, a vsock device and nothing else.";
  return new MastboundError("bad_config", `the cell's snapshot has ${what}`, hint);
}

/** For a monitor that did not restore the snapshot. What it said goes into the hint, which no model is shown. */
export function notRestored(said: string): MastboundError {
  const hint = `Check the cell settings against the snapshot. The monitor said: ${said.trim() || "nothing"}`;
  return new MastboundError("integration_down", "the cell's snapshot could not be restored", hint);
}
