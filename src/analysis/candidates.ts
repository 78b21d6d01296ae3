// Which past asks could become permits.

import { jsonText } from "../core/base/json-text.js";
import { overreaches } from "../core/gate/approvals/permit-like.js";
import { decide } from "../core/gate/decide.js";
import { needsPermit } from "../core/gate/permits/permits.js";
import type { Permit } from "../core/gate/permits/terms.js";
import { runsProjectCode } from "../core/gate/unconfined.js";
import { pacedFilter, pacedMap } from "../platform/pacer.js";
import { type Group, mergeable, narrowestFor, sameDestinations, sameParties } from "./narrowest.js";
import { nextRun, withExistence } from "./play.js";
import { hadFiles, type Judged } from "./replay.js";
import type { Subject } from "./subject.js";

/** Past asks, and the one permit that would have lifted them all. */
export interface Candidate {
  readonly group: Group;
  readonly permit: Permit;
}

/** What a person answered to a past call. */
export function answerTo({ past }: Judged) {
  return past.approval?.answer?.answer;
}

/**
 * Groups the chosen asks into permits, the largest first, and says why any is withheld. A group has at least `least` asks.
 * With `byParty`, destinations share a group only if they share a domain or a folder, so that each can be judged alone.
 */
export async function candidatesAmong(
  subject: Subject,
  judged: readonly Judged[],
  isChosen: (one: Judged) => boolean,
  { least, byParty }: { readonly least: number; readonly byParty?: boolean },
): Promise<{ candidates: Candidate[]; withheld: Set<string> }> {
  const withheld = new Set<string>();
  const denied = judged.filter((one) => answerTo(one) === "deny");
  const usable = await pacedFilter(judged, (one) => {
    if (one.decision.verdict !== "ask" || !isChosen(one)) return false;
    const fault = faultIn(subject, one);
    if (fault) withheld.add(fault);
    return narrowestThatPasses(subject, one) !== undefined;
  });
  const passesDenied = (permit: Permit) =>
    denied.some((one) => permit.tools.includes(one.call.name) && letsThrough(subject, permit, one));
  const isSafe = (group: Group) => {
    const permit = narrowestFor(subject, group);
    if (overreaches(permit, [subject.grant])) return false;
    const safe = !passesDenied(permit);
    if (!safe && group.length >= least)
      withheld.add(`a permit for ${permit.tools.join()} would have let a denied call through`);
    return safe;
  };
  const isOneOff = ([first, second]: Group) => !second && first?.decision.effects.includes("execute_code");
  const alike = await sameDestinations(subject, usable);
  if (alike.some(isOneOff)) withheld.add("a command that was run only once is no habit");
  const safe = await pacedFilter(alike, (group) => !isOneOff(group) && isSafe(group));
  const kin: Group[][][] = [];
  for (const parts of await mergeable(subject, safe))
    kin.push(byParty ? await sameParties(subject, parts) : [parts]);
  const groups = (await pacedMap(kin.flat(), (parts) => (isSafe(parts.flat()) ? [parts.flat()] : parts)))
    .flat()
    .filter(({ length }) => length >= least)
    .sort((a, b) => b.length - a.length);
  const candidates = await pacedMap(groups, (group) => {
    const wide = narrowestFor(subject, group, true);
    return { group, permit: passesDenied(wide) ? narrowestFor(subject, group) : wide };
  });
  return { candidates, withheld };
}

/** Returns the narrowest permit for one past call, if it may have one and the gate passes the call with it. */
export function narrowestThatPasses(subject: Subject, one: Judged): Permit | undefined {
  if (faultIn(subject, one)) return undefined;
  const permit = narrowestFor(subject, [one]);
  // A permit made from arguments that held a secret would name the secret in a committed file.
  const holdsSecret =
    one.past.approval?.ask.parts !== undefined || jsonText(permit.args).includes("[secret ");
  return !holdsSecret && !overreaches(permit, [subject.grant]) && letsThrough(subject, permit, one)
    ? permit
    : undefined;
}

function faultIn({ grant }: Subject, { call }: Judged): string | undefined {
  if (runsProjectCode(call))
    return "an unconfined command that can run the project's code would run whatever an agent writes there";
  // A new permit would stand beside the one that sets the limit, and so undo it.
  if (needsPermit(grant, call)) return `a permit for ${call.name} sets a limit, which only you should change`;
  return undefined;
}

/** Whether this permit, with no help from another or from an answer, lifts every ask about a past call. */
function letsThrough(subject: Subject, permit: Permit, { past, state, call }: Judged): boolean {
  const grant = { ...subject.grant, permits: [permit] };
  const resolved = subject.resolve({ ...past.op, args: call.args }, grant);
  const decision = decide(
    [grant],
    { ...nextRun(state), session: [] },
    withExistence(resolved, hadFiles(past)),
  );
  return decision.verdict === "allow" && decision.permits.length > 0;
}
