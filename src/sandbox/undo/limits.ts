// The stated limits of undo. The console's bundle holds this file, so it imports nothing.
const MIB = 1024 * 1024;
const DAY = 24 * 60 * 60 * 1000;

/** What one checkpoint holds at the most, and for how long. */
export const UNDO_LIMITS = {
  /** A larger file is left out. */
  fileBytes: 10 * MIB,
  /** Past these three, only what an earlier checkpoint held is still kept. */
  entries: 200_000,
  bytes: 1024 * MIB,
  time: 20_000,
  /** A run is dropped this long after its last change. */
  age: 30 * DAY,
  /** While the store is larger, runs are dropped from the oldest, but none that is younger than `safeAge`. */
  storeBytes: 2048 * MIB,
  safeAge: DAY,
};

/** The limits, which tests make smaller. */
export type UndoLimits = typeof UNDO_LIMITS;
