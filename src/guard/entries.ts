// What the chain is told of an attempt. The model chose every name and value here, so each is bounded.
import { MastboundError } from "../base/errors.js";
import { redact, redactText, type Secrets } from "../config/redaction.js";
import type { Operation } from "../gate/grant.js";
import { isObject, type JsonObject } from "../gate/json.js";
import type { Destination } from "../gate/label.js";
import type { Decided, Kept } from "../ledger/records.js";

const LONGEST_TEXT = 300;
const MOST_DESTINATIONS = 20;
const LARGEST_KEPT = 64 * 1024;

/** An operation as a record names it. */
export function recordedOperation({ kind, name }: Operation, secrets: Secrets): Operation {
  return { kind, name: recordedText(name, secrets) };
}

/** Destinations as a record holds them. */
export function recordedDestinations(
  destinations: readonly Destination[],
  secrets: Secrets,
): Decided["destinations"] {
  return destinations.slice(0, MOST_DESTINATIONS).map(({ name, value }) => ({
    name: recordedText(name, secrets),
    value: shortened(JSON.stringify(redact(value, secrets))),
  }));
}

/** A text with no secret in it, cut short if it is long. */
export function recordedText(text: string, secrets: Secrets): string {
  return shortened(redactText(text, secrets));
}

/** What the model and the chain are told of a failure. Only our own errors are known to quote no stranger. */
export function failureReason(error: unknown, secrets: Secrets): string {
  if (!(error instanceof MastboundError)) return "Mastbound could not check and record it";
  return `${recordedText(error.message, secrets)}. ${recordedText(error.hint, secrets)}`;
}

/** The arguments to keep beside a decision, for replay. `size` is the length of their JSON. */
export function keptArguments(args: JsonObject, size: number, secrets: Secrets): Kept | undefined {
  const kept = size > LARGEST_KEPT ? undefined : redact(args, secrets);
  return isObject(kept) ? { args: kept } : undefined;
}

function shortened(text: string): string {
  return (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text).toWellFormed();
}
