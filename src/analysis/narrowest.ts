// The narrowest permits for calls that people approved.

import { wideningsFor } from "../core/approvals/widening.js";
import { canonical } from "../core/base/digest.js";
import { byIntegration, permitLike, withoutInheritance } from "../core/gate/approvals/permit-like.js";
import { fieldsOf } from "../core/gate/fields.js";
import { labelIn } from "../core/gate/grant.js";
import { isContent, type Label } from "../core/gate/label.js";
import { union } from "../core/gate/marks.js";
import type { Condition, Permit, Tests } from "../core/gate/permits/terms.js";
import { pacedMap } from "../platform/pacer.js";
import { sharedDomainsIn } from "../platform/shared-domains.js";
import type { Judged } from "./replay.js";
import { admits } from "./samples.js";
import type { Subject } from "./subject.js";

/** Calls of one tool, for which one permit could stand. */
export type Group = readonly Judged[];

const LINKLESS: Condition = { links: "none" };

/** The calls that have the same tool and exactly the same destinations. */
export function sameDestinations(subject: Subject, calls: readonly Judged[]): Promise<Group[]> {
  return pacedGroups(calls, (one) => [one.call.name, Object.fromEntries(destinationsIn(subject, [one]))]);
}

/**
 * Finds groups that could share a permit: they carry the same sources and differ in only one argument, so
 * that no unapproved pair of values is allowed.
 */
export async function mergeable(subject: Subject, groups: readonly Group[]): Promise<Group[][]> {
  const described = await pacedMap(groups, (group) => ({
    group,
    destinations: destinationsIn(subject, group),
  }));
  const alike = await pacedGroups(described, ({ group, destinations }) => [
    group[0]?.call.name ?? "",
    [...destinations.keys()].sort(),
    carriedBy(subject, group).toSorted(),
  ]);
  return alike.flatMap((kin) => {
    const ways = [...(kin[0]?.destinations.keys() ?? [])].map((varying) =>
      groupedBy(kin, ({ destinations }) => ({ ...Object.fromEntries(destinations), [varying]: null })),
    );
    const [fewest = [kin]] = ways.sort((a, b) => a.length - b.length);
    return fewest.map((together) => together.map(({ group }) => group));
  });
}

/** Splits groups of one tool by whom they go to: a domain or folder where there is one, and else the destination itself. */
export function sameParties(subject: Subject, groups: readonly Group[]): Promise<Group[][]> {
  return pacedGroups(groups, (group) => {
    const parties = group[0] ? partiesOf(subject, group[0]) : [];
    return Object.fromEntries([...destinationsIn(subject, group), ...parties]);
  });
}

/**
 * The permit for just these destinations and integrations, with no content that none of the calls sent. With `widely`,
 * several destinations at one domain, or in one folder, stand for all of it.
 */
export function narrowestFor(subject: Subject, group: Group, widely = false): Permit {
  const destinations = [...destinationsIn(subject, group)].map(
    ([name, conditions]): [string, Condition[]] => [
      name,
      widely && !conditions.includes("any") ? widened(subject, group, name) : conditions,
    ],
  );
  const permit = {
    id: "suggested",
    tools: union(
      [],
      group.map(({ call }) => call.name),
    ),
    args: Object.fromEntries([...destinations, ...contentIn(subject, group)]),
    may_carry: carriedBy(subject, group),
  };
  return group[0] ? withoutInheritance(permit, subject.grant, group[0].call) : permit;
}

/** The conditions that cover just the destinations of these calls, by argument. */
function destinationsIn({ grant }: Subject, group: Group): Map<string, Condition[]> {
  const of = ({ call }: Judged) => {
    const label = labelIn(grant, call);
    const args = label ? permitLike(call, label, []).args : "any";
    return args === "any" || !label ? [] : Object.entries(args).filter(([name]) => !isContent(label, name));
  };
  const named = group.flatMap((one) => (one.destinations ??= of(one)));
  const byName = groupedBy(named, ([name]) => name);
  return new Map(
    byName.map((all) => [all[0]?.[0] ?? "", joined(all.flatMap(([, conditions]) => conditions))]),
  );
}

/** One argument's conditions, with a domain, folder or prefix in place of two or more different values that it covers. */
function widened(subject: Subject, group: Group, name: string): Condition[] {
  const calls = group.map((one) => {
    return {
      exact: destinationsIn(subject, [one]).get(name) ?? [],
      wider: partiesOf(subject, one).get(name),
    };
  });
  const conditions = groupedBy(calls, ({ wider }) => wider ?? null).flatMap((kin) => {
    const wider = groupedBy(kin, ({ exact }) => exact).length > 1 ? kin[0]?.wider : undefined;
    return wider ? [wider] : kin.flatMap(({ exact }) => exact);
  });
  return joined(conditions);
}

/** The domain, folder or prefix of each of a call's destinations, unless it is a domain that anyone can join. */
function partiesOf({ grant }: Subject, one: Judged): ReadonlyMap<string, Tests> {
  if (one.parties) return one.parties;
  const parties = wideningsFor(one.call, grant).flatMap(({ arg, condition }) =>
    condition === "any" || condition.links || sharedDomainsIn(condition.domain ?? []).length > 0
      ? []
      : [[arg, condition] as const],
  );
  one.parties = new Map(parties);
  return one.parties;
}

/** Joins the conditions of each kind into one. Each that a call gives has a single test, which is a list. */
function joined(conditions: readonly Condition[]): Condition[] {
  const tests = conditions.filter((condition) => typeof condition !== "string");
  const distinct = <T>(values: readonly T[]) =>
    groupedBy(values, (value) => value).flatMap((same) => same.slice(0, 1));
  const lists = (["domain", "under", "prefix", "one_of"] as const).flatMap((key) => {
    const values = distinct(tests.flatMap((one) => one[key] ?? []));
    return values.length > 0 ? [{ [key]: values }] : [];
  });
  return [...lists, ...distinct(conditions.filter((condition) => typeof condition === "string"))];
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

function carriedBy({ grant }: Subject, group: Group): readonly string[] {
  return byIntegration(
    group.flatMap(({ decision }) => decision.carries),
    [grant],
  );
}

function groupedBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  if (items.length === 1) return [[...items]];
  return groupedByKeys(
    items,
    items.map((item) => canonical(keyOf(item))),
  );
}

async function pacedGroups<T>(items: readonly T[], keyOf: (item: T) => unknown): Promise<T[][]> {
  return groupedByKeys(items, await pacedMap(items, (item) => canonical(keyOf(item))));
}

function groupedByKeys<T>(items: readonly T[], keys: readonly string[]): T[][] {
  const groups = new Map<string | undefined, T[]>();
  for (const [at, item] of items.entries()) {
    const key = keys[at];
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return [...groups.values()];
}
