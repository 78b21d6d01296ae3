// The review after watching: the calls that would have asked, in groups that a person can turn into permits.
import { type Candidate, candidatesAmong } from "../analysis/candidates.js";
import { type Found, findSubject } from "../analysis/commands/subjects.js";
import { type Group, sameDestinations } from "../analysis/narrowest.js";
import { type Judged, rejudge } from "../analysis/replay.js";
import { unwatched, watchWarning } from "../analysis/watching.js";
import { permitTerms } from "../analysis/wording.js";
import { wordingAdvice } from "../analysis/wording-advice.js";
import type { Machine } from "../config/machine.js";
import { loadAgent, loadProject } from "../config/project.js";
import { digestOf } from "../core/base/digest.js";
import { MastboundError } from "../core/base/errors.js";
import { jsonText } from "../core/base/json-text.js";
import { CODES, type Code } from "../core/gate/decision.js";
import { labelIn } from "../core/gate/grant.js";
import { targetsOf, UNLABELLED } from "../core/gate/label.js";
import { type PermitText, permitText, permitYaml } from "../editing/add-permit.js";
import { type TracedValue, traceCall, valuesIn } from "../oversight/cards/origins.js";
import type { Author } from "../store/history.js";
import type { Ledger } from "../store/ledger.js";
import { Administration } from "./administration.js";
import { addPermits } from "./approvals.js";
import { allSessions } from "./recorded-sessions.js";

/** Tracing reads a session's records again, so only so many calls of a group are traced. */
const MOST_TRACED = 20;

/** Calls of one tool that would have asked. */
export interface WatchedGroup {
  readonly tool: string;
  readonly calls: number;
  readonly codes: readonly Code[];
  /** Where each destination had been seen when it was first used. Nobody approved any of them. */
  readonly destinations: readonly TracedValue[];
  /** How many more destinations its calls had. */
  readonly untraced: number;
  /** What `mastbound why` takes to explain its first call. */
  readonly example: string;
  /** The permit that would lift these asks, if one can. `id` changes with any part of it. */
  readonly proposal?: {
    readonly id: string;
    readonly permit: PermitText;
    readonly yaml: string;
    readonly words: string;
    /** Given if a guessed label ties it to one wording of a message. */
    readonly advice?: string;
  };
}

/** What would have asked while an agent was watched, and still would under its declaration as it stands. */
export interface WatchReview {
  readonly agent: string;
  /** Given while it is still being watched. */
  readonly warning?: string;
  readonly calls: number;
  /** The calls that are left out, since their arguments were too large to keep. */
  readonly skipped: number;
  readonly groups: readonly WatchedGroup[];
  /** Why some groups have no proposal. */
  readonly withheld: readonly string[];
}

/** One agent of a project. */
export interface Reviewed {
  readonly ledger: Ledger;
  readonly machine: Machine;
  readonly config: string;
  readonly agent: string;
}

/** Groups the calls that would have asked, and traces their destinations. */
export async function watchReview(reviewed: Reviewed): Promise<WatchReview> {
  const { found, watched, skipped, candidates, withheld } = await watchedCalls(reviewed);
  const proposed = new Set(candidates.flatMap(({ group }) => group));
  const rest = watched.filter((one) => !proposed.has(one));
  const tools = [...new Set(rest.map(({ call }) => call.name))];
  const groups: WatchedGroup[] = [];
  for (const candidate of candidates)
    groups.push({
      ...(await described(reviewed, found, candidate.group)),
      proposal: proposalOf(found, candidate),
    });
  for (const tool of tools)
    groups.push(
      await described(
        reviewed,
        found,
        rest.filter(({ call }) => call.name === tool),
      ),
    );
  const { grant } = found;
  return {
    agent: grant.agent,
    warning: watchWarning(grant),
    calls: watched.length,
    skipped,
    groups,
    withheld: [...withheld],
  };
}

/** Adds the proposals with these ids to the declaration. Throws, and adds none, if one is no longer proposed. */
export async function acceptProposals(
  reviewed: Reviewed,
  ids: readonly string[],
  author: Author,
): Promise<void> {
  const { ledger, machine, config, agent } = reviewed;
  const { found, candidates } = await watchedCalls(reviewed);
  const proposals = candidates.map((candidate) => proposalOf(found, candidate));
  const permits = ids.map((id) => proposalWithId(proposals, id, agent).permit);
  const project = loadProject(config, machine);
  await new Administration(ledger, machine, project.file, author).addPermits(
    found.grant.agent,
    permits.map((permit) => jsonText(permit)),
    () => addPermits({ project, agent: loadAgent(project, agent) }, permits),
  );
}

/** Finds the proposal with this id. */
export function proposalWithId<P extends { readonly id: string }>(
  proposals: readonly P[],
  id: string,
  agent: string,
): P {
  const found = proposals.find((proposal) => proposal.id === id);
  if (found) return found;
  const hint = `Later calls or edits change a proposal's id. Look again with \`mastbound agent review ${agent}\`.`;
  throw new MastboundError("not_found", `there is no proposal ${id}`, hint);
}

async function watchedCalls({ ledger, machine, config, agent }: Reviewed) {
  const found = findSubject(agent, { config }, machine);
  const subject = unwatched(found);
  const sessions = await allSessions(ledger, found);
  const judged = await rejudge(subject, sessions);
  const isWatched = ({ past, decision }: Judged) =>
    past.would_ask !== undefined && decision.verdict === "ask";
  const skipped = sessions.flat().filter((one) => one.kind === "call" && one.would_ask && !one.args).length;
  const proposed = await candidatesAmong(subject, judged, isWatched, { least: 1, byParty: true });
  return { found, watched: judged.filter(isWatched), skipped, ...proposed };
}

function proposalOf({ grant, setting }: Found, { permit }: Candidate): NonNullable<WatchedGroup["proposal"]> {
  const text = permitText(permit, setting.folder);
  return {
    id: `p_${digestOf(text).slice(0, 12)}`,
    permit: text,
    yaml: permitYaml(text),
    words: permitTerms(permit),
    advice: wordingAdvice(grant, permit),
  };
}

async function described({ ledger }: Reviewed, found: Found, group: Group): Promise<WatchedGroup> {
  const firsts = (await sameDestinations(found, group)).flatMap((same) => same.slice(0, 1));
  const destinations = new Map<string, TracedValue>();
  let untraced = 0;
  for (const [at, { past, call }] of firsts.entries()) {
    const targets = targetsOf(labelIn(found.grant, call) ?? UNLABELLED, call.args);
    const traced = at < MOST_TRACED ? await traceCall(ledger, past, targets) : [];
    untraced += valuesIn(targets).length - traced.length;
    for (const one of traced) {
      const key = JSON.stringify([one.name, one.value]);
      if (!destinations.has(key)) destinations.set(key, one);
    }
  }
  const [first] = group;
  return {
    tool: first?.call.name ?? "",
    calls: group.length,
    codes: CODES.filter((code) => group.some(({ decision }) => decision.codes.includes(code))),
    destinations: [...destinations.values()],
    untraced,
    example: `${first?.past.run}:${first?.past.seq}`,
  };
}
