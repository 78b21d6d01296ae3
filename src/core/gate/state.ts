import { NOTHING_SPENT, type Spent } from "./budget.js";
import type { Autonomy } from "./grant.js";
import type { Json, JsonObject } from "./json.js";
import { type Marks, NO_MARKS } from "./marks.js";
import type { Permit, PlannedStep } from "./permits/terms.js";

/**
 * The principal: who started a run, and how. A run stores it as `starter`. Only `person` means that a human
 * is watching.
 */
export interface Principal {
  /** Left out where it is the name, as it is for the first person who has that name. */
  readonly id?: string;
  readonly name: string;
  readonly role: Role;
  readonly via: "person" | "connection" | "token";
  /** The token or connection through which they act, if they do not act themselves. */
  readonly credential?: Delegation;
}

/** The scope of a token or connection that a person has issued. */
export interface Delegation {
  readonly id: string;
  readonly name: string;
  readonly agents: readonly string[];
  readonly autonomy: Autonomy;
  /** Only these tools and capabilities. If it is left out, all that the declaration has. */
  readonly tools?: readonly string[];
  /** Whether an admin made it, or it is an admin's own. */
  readonly by_admin?: boolean;
  /** Its owner's word that user and system messages at the model door hold only what they wrote or typed. */
  readonly typed?: boolean;
}

/** The watchdog's flag on the acting agent, or on a supervisor above it. */
export interface Flag {
  readonly agent: string;
  /** Whether it covers everyone, and not only this run's owner. */
  readonly everyone: boolean;
  /** When it ends by itself, in ISO 8601. */
  readonly until: string;
  /** Whether the agent is declared in code. CLI commands then need `--in-code`. */
  readonly inCode: boolean;
}

/** All that the rules know of a session and its current run. */
export interface State {
  readonly starter: Principal;
  readonly marks: Marks;
  readonly spent: Spent;
  /** Whether the shield has paused the acting agent, or a supervisor above it. */
  readonly paused?: boolean;
  /** Whether the quota of refusals has halted this run. */
  readonly halted?: boolean;
  /**
   * The autonomy that the model has earned: `propose` while flagged. Otherwise undefined, unless Mastbound
   * drives the model.
   */
  readonly earned?: Autonomy;
  readonly flag?: Flag;
  /** Whether a person answered `task` in this run. */
  readonly task: boolean;
  /** The owners of the runs in which a person answered `session`. */
  readonly session: readonly string[];
  /** The permits that `similar` and `always` answers gave this run. */
  readonly similar: readonly Permit[];
  /** What the run said that it would do, before it read anything untrusted. */
  readonly plan?: readonly PlannedStep[];
  /** How often the session has used each permit that has `times`, by id. */
  readonly uses: Readonly<Record<string, number>>;
  /** What earlier calls, of any session, have added to the counters of constraints, by `counterKey`. */
  readonly counts?: Readonly<Record<string, number>>;
  /** What the person typed. Empty if they typed nothing, or if a model wrote the goal. */
  readonly goal: string;
  /** What host code told the run. */
  readonly facts: JsonObject;
  /** Values that structured results held in this session, by `TOOL.FIELD`. */
  readonly returned: Readonly<Record<string, readonly Json[]>>;
}

/** The state of the first run in a fresh session. */
export function freshState(starter: Principal): State {
  return {
    starter,
    marks: NO_MARKS,
    spent: NOTHING_SPENT,
    task: false,
    session: [],
    similar: [],
    uses: {},
    goal: "",
    facts: {},
    returned: {},
  };
}

/** The roles, from least to most privileged. */
export const ROLES = ["viewer", "editor", "admin"] as const;

/** One of `ROLES`. */
export type Role = (typeof ROLES)[number];
