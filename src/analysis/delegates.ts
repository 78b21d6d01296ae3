// Follows delegation as the gate would. Every call of a delegate must also pass each supervisor's declaration, so
// a delegate adds nothing to its supervisor's worst case: this says which part of it each one can reach.
import { decide } from "../core/gate/decide.js";
import { type Grants, holds } from "../core/gate/grant.js";
import { narrowToDelegate } from "../core/gate/narrow.js";
import type { Finding } from "./findings.js";
import { operationsOf } from "./moves.js";
import { callOf, openingState } from "./play.js";
import type { Subject } from "./subject.js";
import { worstCase } from "./worst-case.js";

/** One agent that work may be delegated to, at one position in the delegation tree. */
export interface Delegate {
  readonly agent: string;
  /** Its supervisors, from the top. */
  readonly under: readonly string[];
  /** Why the gate would hand it no work, or why its declaration is not known. */
  readonly unreachable?: string;
  /** What it declares, and a supervisor above it does not. */
  readonly lost: readonly string[];
  /** The operations with which it can act, and those through which it can leak, with nobody asked. */
  readonly effects: readonly string[];
  readonly leaks: readonly string[];
}

/** Every delegate below an agent whose worst case has these findings, each followed by its own. */
export function delegatesBelow(
  top: Subject,
  findings: readonly Finding[],
  find: (name: string) => Subject | undefined,
): Delegate[] {
  const known = new Map<string, { subject: Subject; own: readonly Finding[] } | undefined>();
  const lookUp = (name: string) => {
    const subject = known.has(name) ? undefined : find(name);
    if (!known.has(name)) known.set(name, subject && { subject, own: worstCase(subject).findings });
    return known.get(name);
  };
  const below = (above: Subject, grants: Grants, open: readonly Finding[]): Delegate[] =>
    above.grant.delegates.flatMap((agent) => {
      const under = grants.map((grant) => grant.agent).reverse();
      const { verdict, reason } = decide(
        grants,
        openingState({}),
        callOf(above, { op: `delegate:${agent}` }),
      );
      const found = verdict === "refuse" ? undefined : lookUp(agent);
      if (found === undefined) {
        const unreachable = verdict === "refuse" ? reason : "its declaration was not found";
        return [{ agent, under, unreachable, lost: [], effects: [], leaks: [] }];
      }
      const { subject, own } = found;
      const shared = own.filter((one) => open.some(({ kind, op }) => kind === one.kind && op === one.op));
      const opsOf = (wanted: Finding["kind"]) => [
        ...new Set(shared.flatMap(({ kind, op }) => (kind === wanted ? op : []))),
      ];
      const lost = operationsOf(subject)
        .filter(({ operation }) => !grants.every((grant) => holds(grant, operation)))
        .map(({ operation }) => operation.name);
      return [
        { agent, under, lost, effects: opsOf("effect"), leaks: opsOf("leak") },
        ...below(subject, narrowToDelegate(grants, [subject.grant], {}), shared),
      ];
    });
  return below(top, [top.grant], findings);
}
