import { MastboundError } from "../core/base/errors.js";
import { type Additions, additionsFor, type Sorting } from "./additions.js";
import { type Applied, apply } from "./apply.js";
import type { OwnThings } from "./own-things.js";
import { type PinnedPlan, type Pinner, pinned, type SignIn } from "./pinning.js";
import type { Plan } from "./plan.js";
import { projectFiles } from "./project-files.js";
import type { Namer } from "./rules/carry.js";

/** The dependencies of `init`. */
export interface InitPowers {
  readonly pin: Pinner;
  readonly namer: Namer;
  /** The command that starts this Mastbound. Asked for only when a client is repointed. */
  readonly program: () => readonly string[];
}

/** What `init` asks once it has seen the servers' tools. */
export interface Questions {
  /** Left out if nobody is there to sign in. */
  readonly signIn?: SignIn;
  /** Lets the person check the groups into which the unlabelled tools were guessed. */
  sortTools(guesses: Sorting["guesses"]): Promise<Sorting>;
  /** Returns those of the choices that the agent may use unasked. The proposed answer is all. */
  allowOwnThings(choices: readonly OwnThings[]): Promise<readonly OwnThings[]>;
}

/** What `init` did. */
export interface Outcome extends Applied {
  readonly plan: PinnedPlan;
  readonly additions: Additions;
  /** The choices that the person agreed to. */
  readonly allowed: readonly OwnThings[];
  readonly written: readonly string[];
}

/** Throws if the clients' settings list nothing at all that `init` could work from. */
export function checkFound({ moves, stays, gateways, unreadable, request }: Plan): void {
  if (moves.length + stays.length + gateways.length > 0) return;
  const hint =
    "Add a server to your client first, or name its settings with --from FILE. To guard a coding agent's own tools, add --preset coding.";
  const place = request.from ?? "any known client's settings";
  throw unreadable[0] ?? new MastboundError("not_found", `there are no MCP servers in ${place}`, hint);
}

/** Carries out a plan that a person has agreed to. This is where servers are first started. */
export async function init(agreed: Plan, questions: Questions, powers: InitPowers): Promise<Outcome> {
  const plan = await pinned(agreed, powers.pin, questions.signIn);
  const proposed = additionsFor(plan);
  const additions =
    proposed.labels.size > 0 ? additionsFor(plan, await questions.sortTools(proposed.labels)) : proposed;
  if (plan.moves.length + plan.unsigned.length === 0 && plan.declared === undefined) {
    return { plan, additions, allowed: [], written: [], repointed: [], rules: [] };
  }
  const allowed = additions.ownThings.length > 0 ? await questions.allowOwnThings(additions.ownThings) : [];
  const files = projectFiles(plan, additions, allowed);
  const applied = await apply(plan, files, powers);
  return { plan, additions, allowed, written: [...files.keys()], ...applied };
}
