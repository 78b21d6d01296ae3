import { MastboundError } from "../../core/base/errors.js";
import { Cell } from "./cell.js";
import { type MissingRequirement, missingFor, missingKvmFor } from "./host.js";
import type { Backend } from "./monitor.js";

/** Whether cells work on this host. */
export type CellStatus =
  | { readonly works: false; readonly missing: readonly MissingRequirement[] }
  | { readonly works: true; readonly missing: readonly []; readonly trial: Trial };

/** The result of restoring a cell once. */
interface Trial {
  readonly restore_ms: number;
  readonly read_ms: number;
  readonly elements: number;
}

/** Unless something is plainly missing, restores a cell, reads its screen and destroys it. It throws while one is in use. */
export async function cellStatus(home: string, backend: Backend | undefined): Promise<CellStatus> {
  const missing = missingFor(backend);
  if (backend === undefined) return { works: false, missing };
  if (missing.length > 0) return { works: false, missing: [...missing, ...missingKvmFor(backend)] };
  try {
    const trial = await trialOf(home, backend);
    if (trial.elements > 0) return { works: true, missing: [], trial };
    const fix = "Take the snapshot once the app shows a window, with accessibility switched on.";
    return { works: false, missing: [{ what: "the cell shows no app", fix }] };
  } catch (error) {
    if (!(error instanceof MastboundError) || error.code === "over_limit") throw error;
    return { works: false, missing: [{ what: error.message, fix: error.hint }, ...missingKvmFor(backend)] };
  }
}

async function trialOf(home: string, backend: Backend): Promise<Trial> {
  const started = Date.now();
  const cell = await Cell.restore(home, backend);
  const restored = Date.now();
  try {
    const { elements } = await cell.read();
    return { restore_ms: restored - started, read_ms: Date.now() - restored, elements: elements.length };
  } finally {
    await cell.destroy();
  }
}
