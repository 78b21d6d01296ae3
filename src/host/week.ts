// A week of calls, and the asks that came most often in it.
import { dirname } from "node:path";
import { catchUpBriefly } from "../audit/run-search.js";
import { digestOf } from "../core/base/digest.js";
import { MastboundError } from "../core/base/errors.js";
import type { Approval } from "../core/chain/rows.js";
import { permitText, permitYaml } from "../editing/add-permit.js";
import { permitTextsOf, targetOf } from "../oversight/cards/card.js";
import { type CallCounts, type PastAsk, sumOf } from "../store/search/activity.js";
import type { Service } from "./service.js";
import { stepsFor } from "./why/change.js";

const DAY = 24 * 60 * 60_000;
const DAYS = 7;
const MOST_FREQUENT = 5;

/** Asks that one permit would end, or that the same rules held. */
export interface FrequentAsk extends AskCounts {
  readonly agent: string;
  readonly tool: string;
  /** Where the latest of them went. */
  readonly where: string;
  /** How many other destinations they had. */
  readonly elsewhere: number;
  /** The approval of the latest. */
  readonly approval: string;
  readonly advice: readonly string[];
  /** As YAML. It is given only if people have approved such a call, and denied none. */
  readonly permit?: string;
}

interface AskCounts {
  times: number;
  approved: number;
  denied: number;
}

/** The calls of each of seven days. `complete` is false while some runs are not yet indexed. */
export interface Week {
  readonly days: readonly CallCounts[];
  readonly frequent: readonly FrequentAsk[];
  readonly complete: boolean;
}

/** Counts the calls of the seven days from `since`, in a project's runs or in one owner's. It replays nothing. */
export async function weekOf(
  service: Service,
  whose: { project: string; owner?: string },
  since: number,
): Promise<Week> {
  const { ledger } = service;
  const complete = await catchUpBriefly(ledger);
  const days = Array.from({ length: DAYS }, () => sumOf([]));
  const patterns = new Map<string, AskCounts & { latest: PastAsk; targets: Set<string> }>();
  const deniedTargets = new Set<string>();
  for await (const { counts, asks } of ledger.runIndex.activeSince(whose, since)) {
    for (const [quarter, calls] of Object.entries(counts)) {
      // The last day takes in the hour that a change of the clocks can add.
      const at = Math.min(Math.floor((Number(quarter) - since) / DAY), DAYS - 1);
      const day = days[at];
      if (day) days[at] = sumOf([day, calls]);
    }
    for (const ask of asks.filter(({ at }) => at >= since)) {
      const alike = patterns.get(ask.pattern) ?? {
        times: 0,
        approved: 0,
        denied: 0,
        latest: ask,
        targets: new Set(),
      };
      alike.times += 1;
      alike.targets.add(ask.target);
      if (ask.answer === "denied") deniedTargets.add(ask.target);
      if (ask.answer) alike[ask.answer] += 1;
      if (ask.at >= alike.latest.at) alike.latest = ask;
      patterns.set(ask.pattern, alike);
    }
  }
  const repeated = [...patterns.values()].filter(({ times }) => times > 1).sort((a, b) => b.times - a.times);
  const frequent: FrequentAsk[] = [];
  for (const { latest, targets, ...counts } of repeated.slice(0, MOST_FREQUENT)) {
    const approval = await ledger.approval(latest.approval);
    if (approval === undefined) continue;
    frequent.push({
      ...counts,
      agent: approval.ask.agent,
      tool: approval.ask.sealed.op.name,
      where: targetOf(approval),
      elsewhere: targets.size - 1,
      approval: approval.id,
      ...remedyFor(
        service,
        approval,
        counts.approved > 0,
        [...targets].some((one) => deniedTargets.has(one)),
      ),
    });
  }
  return { days, frequent, complete };
}

/** The permit is the one that the answer `always` writes, which the gate has tried on the call. */
function remedyFor(
  service: Service,
  approval: Approval,
  wasApproved: boolean,
  wasDenied: boolean,
): Pick<FrequentAsk, "advice" | "permit"> {
  const { agent, offer, sealed } = approval.ask;
  const permits = offer.scopes.includes("always") ? permitTextsOf(approval) : [];
  if (permits.length === 0) {
    const steps = stepsFor(sealed.codes, agent, sealed.op.name);
    return { advice: steps.length > 0 ? steps : ["No narrow permit is safe for these calls."] };
  }
  if (approval.answer?.answer === "always" || declaredPermits(service, agent).includes(digestOf(permits[0])))
    return { advice: ["A permit for these calls has been added since."] };
  if (wasDenied) return { advice: ["No permit is proposed: it could let a denied call through."] };
  if (!wasApproved) return { advice: ["No permit is proposed until someone has approved such a call."] };
  return {
    advice: [
      `To end these asks, add this to the permits of ${agent}, or have an admin answer “always” on its next card. A hijacked agent can do all that it allows.`,
    ],
    permit: permits.map(permitYaml).join(""),
  };
}

/** The digests of an agent's permits as they are written. An agent that no longer loads has none. */
function declaredPermits(service: Service, agent: string): string[] {
  try {
    const { permits } = service.policyOf(agent)().agent.grant;
    return permits.map((permit) => digestOf(permitText(permit, dirname(service.config))));
  } catch (error) {
    if (error instanceof MastboundError) return [];
    throw error;
  }
}
