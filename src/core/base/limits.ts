import { isNumber } from "../gate/json.js";
import { MastboundError } from "./errors.js";

const MIB = 1024 * 1024;

/** The most that one message may hold, in either direction. */
export const MESSAGE_BYTES = 10 * MIB;

/** How many keys and values one message may hold. */
export const MESSAGE_VALUES = 1_000_000;

/** The most that `mastbound.yaml` or a declaration may hold. */
export const CONFIG_BYTES = MIB;

/** The size limit of the lock file. It holds every server's definitions, so it is higher than for a config file. */
export const LOCK_BYTES = 16 * MIB;

/** The size limit for an HTTP request that carries neither a call nor a result. */
export const QUESTION_BYTES = MIB / 4;

/** How deeply arguments, results and config files may nest. */
export const NESTING_LEVELS = 64;

/** Whether lists and objects nest more than `levels` deep. It never descends further than that. */
export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null || isNumber(value)) return false;
  if (levels === 0) return true;
  return Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

/** The error for something past a size limit. */
export function tooLarge(what: string, bytes: number): MastboundError {
  return new MastboundError(
    "over_limit",
    `${what} is over the size limit of ${bytes / MIB} MiB`,
    "Make it smaller, or split it into parts.",
  );
}

/** The error for something that holds too many keys and values. */
export function tooManyValues(what: string, limit: number): MastboundError {
  return new MastboundError(
    "over_limit",
    `${what} is over the limit of ${limit.toLocaleString("en")} keys and values`,
    "Make it smaller, or split it into parts.",
  );
}

/** The error for a message that is not valid UTF-8. */
export function notUtf8(what: string): MastboundError {
  return new MastboundError("bad_input", `${what} is not UTF-8`, "Encode the JSON as UTF-8.");
}

/** The error for something past the nesting limit. */
export function tooDeep(what: string): MastboundError {
  return new MastboundError(
    "over_limit",
    `${what} is over the nesting limit of ${NESTING_LEVELS} levels`,
    "Flatten the lists and objects in it.",
  );
}
