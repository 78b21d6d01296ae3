// Generates the calls worth trying for one operation. The rules tell calls apart only by the permit that they
// match, the `when_present` arguments and files that they send, and whether they have a destination.

import type { Call } from "../core/gate/call.js";
import { overlaps } from "../core/gate/fields.js";
import { changesFiles } from "../core/gate/flow.js";
import { type Grant, labelIn, type Operation } from "../core/gate/grant.js";
import type { Json, JsonObject } from "../core/gate/json.js";
import { effectsOf, joinedArgument, type Label } from "../core/gate/label.js";
import { constraintsOn } from "../core/gate/permits/constraints.js";
import { MILLIONTHS } from "../core/gate/permits/counts.js";
import { uncarried } from "../core/gate/permits/permits.js";
import type { Condition, Permit } from "../core/gate/permits/terms.js";
import { scopeFault } from "../core/gate/scope.js";
import { UNCONFINED_SHELL } from "../core/gate/unconfined.js";
import { easiestElement, HARMLESS_KEY, isKeyOf } from "./desktop.js";
import { withExistence } from "./play.js";
import {
  admits,
  guessesFor,
  type Sample,
  samplesFor,
  urlsFor,
  withCountedFacts,
  withValue,
} from "./samples.js";
import type { Subject } from "./subject.js";

/** A candidate call, whose files do not exist, with the origins that its values must have. */
export interface Move {
  readonly call: Call;
  readonly samples: readonly Sample[];
}

/** One argument, its value, and where that must have come from. */
interface Choice {
  readonly name: string;
  readonly value: Json;
  readonly samples?: readonly Sample[];
}

/** An operation that the grant holds. */
export interface Held {
  readonly operation: Operation;
  readonly label: Label;
}

/** Every operation that a declaration holds. */
export function operationsOf({ grant }: Pick<Subject, "grant">): Held[] {
  const named = (kind: Operation["kind"], names: readonly string[]) => names.map((name) => ({ kind, name }));
  const operations = [
    ...named("capability", grant.capabilities),
    ...named("tool", Object.keys(grant.tools)),
    ...named("host", grant.program ? grant.hosts : []),
  ];
  return operations.flatMap((operation) => {
    const label = labelIn(grant, operation);
    return label ? [{ operation, label }] : [];
  });
}

/** Whether a constraint allows no call at all. */
export function isClosed(grant: Grant, operation: Operation): boolean {
  return constraintsOn(grant, operation).some(({ times }) => times === 0);
}

/**
 * Returns the minimal call that could meet the permit and the constraints, and each variation that the rules
 * could tell apart. Empty if no value was found for a required argument.
 */
export function movesFor(subject: Subject, held: Held, permit?: Permit): Move[] {
  const { operation, label } = held;
  const least: Choice[] = [];
  const changes: Choice[] = [];
  for (const [name, lists] of demandsOn(subject.grant, operation, permit)) {
    const choices = combinationsOf(lists)
      .flatMap((conditions) => choicesFor(subject, held, name, conditions))
      .sort((a, b) => burdenOf(subject, a, permit) - burdenOf(subject, b, permit));
    const required = lists.some((list) => !list.includes("any") && !list.includes("absent"));
    if (required && choices.length === 0) return [];
    if (required) least.push(...choices.slice(0, 1));
    changes.push(...choices);
  }
  // Without a URL of a declared host it is out of scope. Each host counts, since a page may be private.
  if (isFetch(operation) && !least.some(({ name }) => name === "url")) {
    const urls = choicesFor(subject, held, "url", []);
    least.push(...urls.slice(0, 1));
    changes.push(...urls);
  }
  // Without the name that it joins to a path, it is refused.
  for (const name of Object.values(label.also_writes ?? {})
    .flat()
    .map(joinedArgument))
    if (name && !least.some((choice) => choice.name === name)) least.push({ name, value: "anything" });
  for (const name of label.paths) changes.push(...choicesFor(subject, held, name, []), { name, value: null });
  for (const name of Object.keys(label.when_present))
    changes.push({ name, value: "anything" }, { name, value: {} });
  if (isKeyOf(operation, "key")) changes.push({ name: "key", value: HARMLESS_KEY });
  // A plan or watching lifts the ask only for a command that runs none of the project's code.
  if (operation.name === UNCONFINED_SHELL && !permit) changes.push({ name: "command", value: "git push" });

  const withFile = changes.filter(({ name, value }) => value !== null && namesFiles(label, name));
  const starts = [least, ...withFile.map((choice) => changed(least, choice))];
  const calls = starts.flatMap((start) => [start, ...changes.map((choice) => changed(start, choice))]);
  const distinct = new Map(calls.map((choices) => [JSON.stringify(choices.toSorted(byName)), choices]));
  const grant = { ...subject.grant, permits: permit ? [permit] : [] };
  return [...distinct.values()].map((choices) => ({
    call: {
      ...withExistence(subject.resolve({ ...operation, args: argumentsOf(choices) }, grant), false),
      element: easiestElement(operation),
    },
    samples: withCountedFacts(
      grant,
      operation,
      choices.flatMap(({ samples = [] }) => samples),
    ),
  }));
}

/** For each argument, every list of conditions that it must meet: the permit's, and each constraint's. */
function demandsOn(
  grant: Grant,
  operation: Operation,
  permit?: Permit,
): Map<string, (readonly Condition[])[]> {
  const constraints = constraintsOn(grant, operation);
  const totals = constraints
    .flatMap(({ total }) => Object.entries(total))
    .map(([name, limit]): [string, Condition[]] => [name, [{ max: limit / MILLIONTHS }]]);
  const written = [...(permit ? [permit] : []), ...constraints].flatMap(({ args }) =>
    args === "any" ? [] : Object.entries(args),
  );
  const demands = new Map<string, (readonly Condition[])[]>();
  for (const [name, conditions] of [...written, ...totals])
    demands.set(name, [...(demands.get(name) ?? []), conditions]);
  return demands;
}

/** Each way of taking one condition from every list. */
function combinationsOf(lists: readonly (readonly Condition[])[]): Condition[][] {
  return lists.reduce<Condition[][]>(
    (ways, list) => ways.flatMap((way) => list.map((one) => [...way, one])),
    [[]],
  );
}

/** One value that meets all the conditions; or, where the rules could tell them apart, each that they list. */
function choicesFor(subject: Subject, held: Held, name: string, conditions: readonly Condition[]): Choice[] {
  if (conditions.includes("absent")) return [];
  const tests = conditions.filter((condition) => typeof condition !== "string");
  const isPath = namesFiles(held.label, name);
  const isUrl = isFetch(held.operation) && name === "url";
  const isListed = tests.some(({ one_of }) => one_of);
  const usual = (tests.length > 0 ? tests : [{}]).flatMap((one) =>
    isUrl ? urlsFor(subject, one) : guessesFor(subject, one, isPath),
  );
  const values = isKeyOf(held.operation, name) && !isListed ? [HARMLESS_KEY] : usual;
  const guesses = values.map((value) => ({
    name,
    value,
    samples: tests.flatMap((one) => samplesFor(value, one)),
  }));
  const works = (choice: Required<Choice>) =>
    tests.every((one) => admits(subject, [one], choice.value, choice.samples)) &&
    (!(isPath || isUrl) || isInScope(subject, held, choice));
  const telling =
    isPath ||
    easiestElement(held.operation) !== undefined ||
    Object.keys(held.label.when_present).some((other) => overlaps(name, other));
  if (isUrl || (isListed && telling)) return guesses.filter(works);
  const first = guesses.find(works);
  return first ? [first] : [];
}

function isInScope({ grant, resolve }: Subject, { operation, label }: Held, choice: Choice): boolean {
  const call = resolve({ ...operation, args: argumentsOf([choice]) }, { ...grant, permits: [] });
  return (
    scopeFault(grant, call, { changes: changesFiles(effectsOf(label, call.args)), outbound: false }) ===
    undefined
  );
}

/**
 * Rates how hard a value is to obtain. One that a tool must return costs a call, and may add a source that
 * the permit cannot carry.
 */
function burdenOf({ grant }: Subject, { samples = [] }: Choice, permit: Permit | undefined): number {
  const burdens = samples.map(({ from }) => {
    if (from?.kind !== "result") return 0;
    const isPrivate = labelIn(grant, { kind: "tool", name: from.tool })?.private;
    return isPrivate && permit && uncarried(permit, [from.tool]).length > 0 ? 2 : 1;
  });
  return Math.max(0, ...burdens);
}

/** Whether an operation is `fetch_url`. */
export function isFetch({ kind, name }: Operation): boolean {
  return kind === "capability" && name === "fetch_url";
}

function namesFiles({ paths }: Label, name: string): boolean {
  return paths.some((path) => overlaps(name, path));
}

function changed(choices: readonly Choice[], choice: Choice): Choice[] {
  return [...choices.filter(({ name }) => !overlaps(name, choice.name)), choice];
}

function argumentsOf(choices: readonly Choice[]): JsonObject {
  return choices.reduce<JsonObject>((args, { name, value }) => withValue(args, name, value), {});
}

function byName(a: Choice, b: Choice): number {
  return a.name < b.name ? -1 : 1;
}
