// What a record stores about an attempt. The model chose every name and value, so little is kept of a stopped call.

import { MastboundError } from "../base/errors.js";
import { jsonText } from "../base/json-text.js";
import { isFarPastBudget } from "../gate/budget.js";
import type { Call } from "../gate/call.js";
import type { Decision } from "../gate/decision.js";
import type { Grant, Operation } from "../gate/grant.js";
import { isObject, type JsonObject, sameJson } from "../gate/json.js";
import type { Destination } from "../gate/label.js";
import { NO_MARKS } from "../gate/marks.js";
import { isHalted } from "../gate/quotas.js";
import type { Decided, Kept } from "./records.js";
import { redact, redactText, type Secrets } from "./redaction.js";
import type { Run } from "./rows.js";

const LONGEST_TEXT = 300;
/** The characters that a destination takes in a record, besides its name and value. */
const ENTRY_OVERHEAD = 24;
const LARGEST_KEPT = 64 * 1024;

/** Whether a run's refusals are no longer recorded: it is halted, or has gone on long after its steps were spent. */
export function isOverrun({ tally }: Run, { budget }: Grant, now: number): boolean {
  return isHalted(tally, now) || isFarPastBudget(tally, budget);
}

/** An operation as a record names it. */
export function recordedOperation({ kind, name }: Operation, secrets: Secrets): Operation {
  return { kind, name: recordedText(name, secrets) };
}

/** Destinations as a record holds them: whole, unless the call was stopped and they are huge. What is left out is counted. */
export function recordedDestinations(
  destinations: readonly Destination[],
  secrets: Secrets,
  stopped?: Pick<Decision, "codes">,
): Decided["destinations"] {
  let room = stopped ? roomFor(stopped) : Number.POSITIVE_INFINITY;
  const recorded: { name: string; value: string }[] = [];
  for (const destination of destinations) {
    if (room <= 0)
      return [...recorded, { name: "…", value: `${destinations.length - recorded.length} more` }];
    const name = cutTo(room, redactText(destination.name, secrets));
    const value = cutTo(Math.max(0, room - name.length), jsonText(redact(destination.value, secrets)));
    room -= name.length + value.length + ENTRY_OVERHEAD;
    recorded.push({ name, value });
  }
  return recorded;
}

/** The names of what a call read, as a record holds them. Undefined if there are none. */
export function recordedNames(names: readonly string[], secrets: Secrets): string[] | undefined {
  return names.length === 0
    ? undefined
    : [...new Set(names)].map((name) => redactText(name, secrets).toWellFormed());
}

/** Redacts the secrets in a text, and shortens it if it is long. */
export function recordedText(text: string, secrets: Secrets): string {
  return shortened(redactText(text, secrets));
}

/** The failure text for the model and the record. Only a `MastboundError` is quoted: others may hold untrusted text. */
export function failureReason(error: unknown, secrets: Secrets): string {
  if (!(error instanceof MastboundError)) return "Mastbound could not check and record it";
  return `${recordedText(error.message, secrets)}. ${recordedText(error.hint, secrets)}`;
}

/** Replaces the text of a `remember` call, so that a memory is stored only once and can be fully erased. */
export function withoutMemory({ kind, name }: Operation, args: JsonObject): JsonObject {
  return kind === "capability" && name === "remember" ? { text: "(kept as a memory)" } : args;
}

/** What to keep beside a decision, for replay. `size` is the length of its arguments' JSON. */
export function keptCall(call: Call, size: number, decision: Decision, secrets: Secrets): Kept {
  const { ref, pages, missing, inherited, element } = call;
  const kept = size > roomFor(decision) ? undefined : redact(withoutMemory(call, call.args), secrets);
  // Page facts are derived from the arguments, and a secret in the derived form would escape redaction.
  const named = pages && sameJson(redact(call.args, secrets), call.args) ? pages : undefined;
  const facts = { ref, pages: named, missing, inherited: inherited === NO_MARKS ? undefined : inherited };
  const acted = element && { element: { ...element, name: recordedText(element.name, secrets) } };
  return { args: isObject(kept) ? kept : undefined, facts: { ...facts, ...acted } };
}

/** How many characters to keep of an attempt. Few when over budget or paused, since nothing limits such attempts. */
function roomFor({ codes }: Pick<Decision, "codes">): number {
  return codes.includes("over_budget") || codes.includes("paused") ? LONGEST_TEXT : LARGEST_KEPT;
}

function cutTo(room: number, text: string): string {
  return (
    text.length > room ? `${text.slice(0, room)}… (${text.length - room} more characters)` : text
  ).toWellFormed();
}

function shortened(text: string): string {
  return (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text).toWellFormed();
}
