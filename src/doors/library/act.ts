// Step 3 for a function of the host's.
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { ActOptions, Outcome } from "../../core/ports.js";
import { reportedOutcome } from "../../replies/outcomes.js";
import { writtenAsJson } from "./values.js";

/** The longest timeout that a timer supports. A longer one fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** A function of the host's. It is given the arguments that were checked. */
export type HostFunction<Value> = (args: JsonObject, options: { readonly signal: AbortSignal }) => Value;

/** What a function returned or threw, as it was. */
export type FunctionResult<Value> = { readonly value: Value } | { readonly error: unknown };

/** Runs a function within the run's remaining time. Returns undefined if it has not finished by then. */
export async function endingOf<Value>(
  fn: HostFunction<Value>,
  args: JsonObject,
  { timeout, signal }: ActOptions,
): Promise<FunctionResult<Awaited<Value>> | undefined> {
  const late = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), Math.min(timeout, LONGEST_TIMER));
  });
  try {
    const running = fn(args, { signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal });
    const ending = await Promise.race([(async () => ({ value: await running }))(), timeUp]);
    if (ending === undefined) late.abort();
    return ending;
  } catch (error) {
    return { error };
  } finally {
    clearTimeout(timer);
  }
}

/** Converts a function's value or error to the guard's `Outcome`. */
export function outcomeOf(ending: FunctionResult<unknown> | undefined): Outcome {
  if (ending === undefined) return { kind: "lost", reason: "the run's time was up before it ended" };
  try {
    if ("error" in ending) return reportedOutcome({ error: messageOf(ending.error).slice(0, MESSAGE_BYTES) });
    const json = writtenAsJson(ending.value);
    return reportedOutcome(typeof json === "string" ? { text: json } : { json });
  } catch (error) {
    // What a getter or a `toJSON` threw could quote a stranger.
    const why = error instanceof MastboundError ? error.message : "its result cannot be written as JSON";
    return { kind: "lost", reason: `it ran, but ${why}` };
  }
}
