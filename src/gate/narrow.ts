import { COVERED_BY, type Grant, labelIn, type Operation } from "./grant.js";
import { EFFECTS, type Effect } from "./label.js";

/** What a person may be, from the least. */
export const ROLES = ["viewer", "editor", "admin"] as const;

/** One of `ROLES`. */
export type Role = (typeof ROLES)[number];

const ALLOWED_TO: Readonly<Record<Role, readonly Effect[]>> = {
  viewer: COVERED_BY.propose,
  editor: EFFECTS.filter((effect) => effect !== "admin_change"),
  admin: EFFECTS,
};

/** The grant less everything that has an effect outside `allowed`. Each loss is kept, with its cause. */
export function narrow(grant: Grant, allowed: readonly Effect[], cause: string): Grant {
  const keeps = (kind: Operation["kind"], name: string) =>
    labelIn(grant, { kind, name })?.effects.every((effect) => allowed.includes(effect)) === true;
  const dropped = [
    ...grant.capabilities.filter((name) => !keeps("capability", name)),
    ...Object.keys(grant.tools).filter((name) => !keeps("tool", name)),
  ];
  return {
    ...grant,
    capabilities: grant.capabilities.filter((name) => keeps("capability", name)),
    tools: Object.fromEntries(Object.entries(grant.tools).filter(([name]) => keeps("tool", name))),
    effects: grant.effects.filter((effect) => allowed.includes(effect)),
    lost: [...grant.lost, ...dropped.map((name) => ({ name, cause }))],
  };
}

/** What is left of a grant for a run that someone with this role starts. */
export function narrowToRole(grant: Grant, role: Role): Grant {
  return narrow(grant, ALLOWED_TO[role], `the run's starter has the role ${role}`);
}
