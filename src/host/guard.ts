// The only place that builds a guard.

import type { Policy } from "../config/policy.js";
import { Guard as CoreGuard, type GuardParts } from "../core/call/guard.js";
import type * as sessionBinding from "../core/sessions/session-binding.js";
import { Scan } from "../sandbox/scan/scan.js";
import type { Ledger } from "../store/ledger.js";
import type { BuiltIns } from "../tools/ports.js";
import { lazyUndoLog } from "./undo-log.js";

/** A guard that hands its ports the whole policy. */
export type Guard = CoreGuard<Policy>;

/** Who calls. */
export type Caller = sessionBinding.Caller<Policy>;

/** The extra checks that apply when Mastbound itself drives the model. */
export type Driver = sessionBinding.Driver<Policy>;

/** The grants and policies that a call is decided by. */
export type EffectiveGrants = sessionBinding.EffectiveGrants<Policy>;

/** What differs between the doors. One that has no `toolbox` or no `builtIns` gets such calls refused. */
export interface GuardOptions
  extends Omit<GuardParts<Policy>, "ledger" | "clock" | "undo" | "inMemory" | "builtIns"> {
  readonly ledger: Ledger;
  readonly builtIns?: BuiltIns;
  /** Given by a process that builds a guard for each command, so that it need not list every folder again. */
  readonly scan?: Scan;
  /** What it keeps in the state folder. By default that is the workspace's locks, and checkpoints for undo. */
  readonly keeps?: "locks" | "nothing";
}

/** Builds the guard for one caller. */
export function newGuard({ keeps, builtIns, scan = new Scan(), ...options }: GuardOptions): Guard {
  return new CoreGuard({
    ...options,
    builtIns: builtIns && ((name, args, context) => builtIns(name, args, { ...context, scan })),
    clock: Date.now,
    undo: keeps === undefined ? lazyUndoLog(options.home, options.ledger, scan) : undefined,
    inMemory: keeps === "nothing",
  });
}
