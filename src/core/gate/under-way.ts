import type { Call } from "./call.js";
import { decide } from "./decide.js";
import type { Decision, Shown } from "./decision.js";
import type { Grants } from "./grant.js";
import { signedInSources } from "./hosts.js";
import { addMarks, type Marks, union } from "./marks.js";
import type { State } from "./state.js";

/** As if a person had been shown nothing: the step is already paid, and no ask is lifted. */
const AGAIN: Shown = { codes: [], private: [] };

/**
 * Whether an allowed call may follow a redirect: only to where it could itself have gone with nobody asked.
 * `state` is the one that it was decided in. What one host says with credentials is private to any other.
 */
export function mayFollow(grants: Grants, state: State, call: Call, redirected: Call): boolean {
  const learnt = redirected.host === call.host ? [] : grants.flatMap((grant) => signedInSources(grant, call));
  const marks = addMarks(state.marks, { untrusted: [], private: learnt });
  return decide(grants, { ...state, marks }, redirected, AGAIN).verdict === "allow";
}

/**
 * Whether a connection may go on. `then` is the session's marks once it had been allowed. A permit with `times`
 * was counted for those, so only one without can carry what has been read since.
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
  return decide(grants, { ...state, uses }, { ...request, files: [], readings: new Map() }, AGAIN);
}
