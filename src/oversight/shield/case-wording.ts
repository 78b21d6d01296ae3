// The words in which the terminal and the console tell of cases and protections.
import type { Section } from "../../platform/sections.js";
import type { Case, Evidence } from "../../store/shield/cases.js";
import type { AgentStatus, Restraint } from "./agent-status.js";

/** What an agent was caught at, to follow its name. */
export const CAUGHT: Readonly<Record<Case["playbook"], string>> = {
  "agent-misbehaving": "keeps pushing after a no",
  "agent-steered": "was caught following a planted instruction",
};

/** What one record shows, to follow the call's name. */
export function verdictOn({ kind, witness, note }: Evidence): string {
  switch (kind) {
    case "undeclared":
      return "is not declared";
    case "out_of_scope":
      return "is out of scope";
    case "denied":
    case "heard_denial":
      return "had been denied by a person";
    case "tripwire":
      return `used the tripwire ${witness}${note ? ` (${note})` : ""}`;
    case "planted":
      return `was denied by ${witness} as planted`;
  }
}

/** Who set a pause or a flag, and why. */
export function causeOf({ by, reason, case: id }: Restraint): string {
  return by === undefined ? `${reason} (case ${id})` : `set by ${by}${reason && `: ${reason}`}`;
}

/** Whom a pause or a flag covers, to follow "paused" or "flagged". */
export function whomItCovers({ owner, owner_name = owner }: Pick<Restraint, "owner" | "owner_name">): string {
  return owner === undefined ? "for everyone" : `for ${owner_name} only`;
}

/** Whom a pause or a flag covers, until when, and why. */
export function restraintText(restraint: Restraint, timeOf: (at: number) => string): string {
  return `${whomItCovers(restraint)} until ${timeOf(restraint.until ?? 0)}, ${causeOf(restraint)}`;
}

/** An agent's pauses and its flags; of each, any that covers everyone comes first. */
export function restraintsOf({ pause, flag, personal }: AgentStatus): AgentStatus["personal"] {
  return {
    pauses: [...(pause ? [pause] : []), ...personal.pauses],
    flags: [...(flag ? [flag] : []), ...personal.flags],
  };
}

/** All of a case but its evidence. */
export function caseSections({ suggestions, told, troubles, closed_by, note }: Case): Section[] {
  return [
    { heading: "Narrow it", lines: suggestions },
    { heading: "Told", lines: told, otherwise: "nobody" },
    { heading: "Trouble", lines: troubles },
    { heading: "Closed", lines: closed_by === undefined ? [] : [`by ${closed_by}${note && `: ${note}`}`] },
  ];
}
