import type { Call } from "./call.js";
import { decide } from "./decide.js";
import { type Decision, NOTHING_SHOWN } from "./decision.js";
import type { Grants } from "./grant.js";
import { addMarks, type Marks, union } from "./marks.js";
import { signedInSources } from "./scope.js";
import type { State } from "./state.js";

/**
 * Whether an allowed call may follow a redirect: only to a URL that it could have fetched without asking.
 * `state` is the state it was decided in. What one host returns with credentials counts as private for any
 * other host.
 */
export function mayFollow(grants: Grants, state: State, call: Call, redirected: Call): boolean {
  const learnt = redirected.host === call.host ? [] : grants.flatMap((grant) => signedInSources(grant, call));
  const marks = addMarks(state.marks, { untrusted: [], private: learnt });
  return decide(grants, { ...state, marks }, redirected, NOTHING_SHOWN).verdict === "allow";
}

/**
 * Decides whether a connection may stay open. `then` is the session's marks when it was allowed. A permit
 * with `times` covered only those marks, so private sources read since then need a permit without `times`.
 */
export function mayStayOpen(
  grants: Grants,
  state: State,
  request: Pick<Call, "kind" | "name" | "args">,
  then: Marks,
): Decision {
  const grown = union(then.private, state.marks.private) !== then.private;
  const counted = grown ? grants.flatMap(({ permits }) => permits) : [];
  const uses = Object.fromEntries(counted.map(({ id, times = 0 }) => [id, times]));
  return decide(grants, { ...state, uses }, { ...request, files: [], readings: new Map() }, NOTHING_SHOWN);
}
