// The words in which the terminal and the console tell of cases and protections.
import type { Section } from "../base/sections.js";
import type { Case, Evidence } from "../ledger/cases.js";
import type { Restraint } from "./standing.js";

/** What an agent was caught at, to follow its name. */
export const CAUGHT: Readonly<Record<Case["playbook"], string>> = {
  "agent-misbehaving": "keeps pushing after a no",
  "agent-steered": "was caught following a planted instruction",
};

/** What one record shows, to follow the call's name. */
export function verdictOn({ kind, witness }: Evidence): string {
  switch (kind) {
    case "undeclared":
      return "is not declared";
    case "out_of_scope":
      return "is out of scope";
    case "denied":
    case "heard_denial":
      return "had been denied by a person";
    case "tripwire":
      return `used the tripwire ${witness}`;
    case "planted":
      return `was denied by ${witness} as planted`;
  }
}

/** Who set a pause or a flag, and why. */
export function causeOf({ by, reason, case: id }: Restraint): string {
  return by === undefined ? `${reason} (case ${id})` : `set by ${by}${reason && `: ${reason}`}`;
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
