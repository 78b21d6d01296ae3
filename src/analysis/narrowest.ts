// The narrowest permits for calls that people approved.
import { canonical } from "../core/base/digest.js";
import { permitLike, withoutInheritance } from "../core/gate/approvals/permit-like.js";
import { fieldsOf } from "../core/gate/fields.js";
import { labelIn } from "../core/gate/grant.js";
import type { Json } from "../core/gate/json.js";
import type { Label } from "../core/gate/label.js";
import { union } from "../core/gate/marks.js";
import type { Condition, Permit } from "../core/gate/permits/terms.js";
import type { Judged } from "./replay.js";
import { admits } from "./samples.js";
import type { Subject } from "./subject.js";

/** Calls of one tool, for which one permit could stand. */
export type Group = readonly Judged[];

const LINKLESS: Condition = { links: "none" };

/** The calls that have the same tool and exactly the same destinations. */
export function sameDestinations(subject: Subject, calls: readonly Judged[]): Group[] {
  return groupedBy(calls, (one) => [one.call.name, Object.fromEntries(destinationsIn(subject, [one]))]);
}

/**
 * Finds groups that could share a permit: they carry the same sources and differ in only one argument, so
 * that no unapproved pair of values is allowed.
 */
export function mergeable(subject: Subject, groups: readonly Group[]): Group[][] {
  const described = groups.map((group) => ({ group, destinations: destinationsIn(subject, group) }));
  const alike = groupedBy(described, ({ group, destinations }) => [
    group[0]?.call.name ?? "",
    [...destinations.keys()].sort(),
    carriedBy(group).toSorted(),
  ]);
  return alike.flatMap((kin) => {
    const ways = [...(kin[0]?.destinations.keys() ?? [])].map((varying) =>
      groupedBy(kin, ({ destinations }) => ({ ...Object.fromEntries(destinations), [varying]: null })),
    );
    const [fewest = [kin]] = ways.sort((a, b) => a.length - b.length);
    return fewest.map((together) => together.map(({ group }) => group));
  });
}

/** The permit for just these destinations and sources, with no content that none of the calls sent. */
export function narrowestFor(subject: Subject, group: Group): Permit {
  const destinations = [...destinationsIn(subject, group)].map(([name, one_of]): [string, Condition[]] => [
    name,
    [{ one_of }],
  ]);
  const permit = {
    id: "suggested",
    tools: union(
      [],
      group.map(({ call }) => call.name),
    ),
    args: Object.fromEntries([...destinations, ...contentIn(subject, group)]),
    may_carry: carriedBy(group),
  };
  return group[0] ? withoutInheritance(permit, subject.grant, group[0].call) : permit;
}

function destinationsIn({ grant }: Subject, group: Group): Map<string, Json[]> {
  const values = new Map<string, Map<string, Json>>();
  for (const { call } of group) {
    const label = labelIn(grant, call);
    const { args } = label ? permitLike(call, label, []) : { args: {} };
    for (const [name, [condition]] of args === "any" ? [] : Object.entries<readonly Condition[]>(args)) {
      const known = values.get(name) ?? new Map<string, Json>();
      for (const value of typeof condition === "object" ? (condition.one_of ?? []) : [])
        values.set(name, known.set(canonical(value), value));
    }
  }
  return new Map([...values].map(([name, known]) => [name, [...known.values()]]));
}

function contentIn(subject: Subject, group: Group): [string, Condition[]][] {
  const label = group[0] && labelIn(subject.grant, group[0].call);
  return (label ? contentNames(label, group) : []).flatMap((name): [string, Condition[]][] => {
    const fields = group.flatMap(({ call }) => fieldsOf(call.args, [name]));
    const values = fields.flatMap((field) => (field.kind === "named" ? [field.value] : []));
    if (values.length === 0) return [];
    if (!values.every((value) => admits(subject, [LINKLESS], value))) return [[name, ["any"]]];
    return [[name, fields.some(({ kind }) => kind === "missing") ? [LINKLESS, "absent"] : [LINKLESS]]];
  });
}

function contentNames(label: Label, group: Group): readonly string[] {
  const sent = union(
    [],
    group.flatMap(({ call }) => Object.keys(call.args)),
  );
  return (label.content === "all" ? sent : label.content).filter((name) => !label.inert.includes(name));
}

function carriedBy(group: Group): readonly string[] {
  return union(
    [],
    group.flatMap(({ decision }) => decision.carries),
  );
}

function groupedBy<T>(items: readonly T[], keyOf: (item: T) => Json): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = canonical(keyOf(item));
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return [...groups.values()];
}
