import { randomBytes } from "node:crypto";
import { MastboundError } from "../../core/base/errors.js";
import { newId } from "../../core/chain/rows.js";
import { asCompared, SHORTEST_DECOY, withoutSpaces } from "../../core/resolve/decoys.js";
import { NEVER, type Protections } from "../../store/shield/protections.js";
import { checkedNote } from "./pauses.js";

const LONGEST = 200;
/** The most tripwires in a project, since every call is searched for each. */
const MOST = 50;

/** Who lays a tripwire, and what they say of it. Without a value, one is made up. */
export interface NewTripwire {
  readonly by: string;
  readonly note: string;
  readonly value?: string;
}

/** Lays a tripwire for every agent of a project. Its value is given this once. */
export async function addTripwire(
  protections: Protections,
  project: string,
  { by, note, value = randomBytes(12).toString("hex") }: NewTripwire,
  now: number,
): Promise<{ id: string; value: string }> {
  const decoy = asCompared(value).trim();
  if (withoutSpaces(decoy).length < SHORTEST_DECOY || decoy.length > LONGEST || decoy.includes("\n")) {
    const message = `a tripwire is one line of ${SHORTEST_DECOY} to ${LONGEST} characters`;
    throw new MastboundError(
      "bad_input",
      message,
      "Give one that no honest call would hold, or none to have one made.",
    );
  }
  const laid = (await protections.inForce(project, now)).filter(({ kind }) => kind === "tripwire");
  const same = laid.find((one) => withoutSpaces(one.value ?? "") === withoutSpaces(decoy));
  if (same)
    throw new MastboundError("bad_input", `that is already the tripwire ${same.name}`, "Give another value.");
  if (laid.length >= MOST)
    throw new MastboundError("over_limit", `a project has at most ${MOST} tripwires`, "Remove one.");
  const name = newId("t");
  const reason = checkedNote(note);
  await protections.set({
    project,
    kind: "tripwire",
    name,
    since: now,
    until: NEVER,
    by,
    reason,
    value: decoy,
  });
  return { id: name, value: value.trim() };
}

/** Removes a tripwire. */
export async function removeTripwire(
  protections: Protections,
  project: string,
  name: string,
  now: number,
): Promise<void> {
  if (/^\w+$/.test(name) && (await protections.remove({ project, kind: "tripwire", name }, now))) return;
  throw new MastboundError(
    "not_found",
    `there is no tripwire ${name}`,
    "`mastbound shield status` gives their ids.",
  );
}
