import type { Omission } from "../entries.js";
import { UNDO_LIMITS } from "../limits.js";

/** The size of the largest file that a checkpoint keeps. */
export const LARGEST = `${UNDO_LIMITS.fileBytes / 2 ** 20} MiB`;

/** Why a checkpoint does not hold something. */
export const OMISSIONS: Readonly<Record<Omission, string>> = {
  generated: "a dependency or build folder",
  too_large: `larger than ${LARGEST}`,
  over_limit: "past the limits of one checkpoint",
  unreadable: "not readable",
  special: "not a plain file",
  repository: "a whole repository",
};
