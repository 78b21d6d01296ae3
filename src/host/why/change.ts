// The narrowest change that would stop an ask or a refusal. A permit is proposed only once the gate has passed the call with it.
import { existsSync } from "node:fs";
import { narrowestThatPasses } from "../../analysis/candidates.js";
import { findSubject } from "../../analysis/commands/subjects.js";
import { rejudge } from "../../analysis/replay.js";
import { missesOf } from "../../analysis/subject.js";
import { unwatched } from "../../analysis/watching.js";
import { wordingAdvice } from "../../analysis/wording-advice.js";
import type { Machine } from "../../config/machine.js";
import { describeMisses } from "../../config/permit-misses.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Approval } from "../../core/chain/rows.js";
import type { Code } from "../../core/gate/decision.js";
import { type PermitText, permitText } from "../../editing/add-permit.js";
import { permitTextsOf } from "../../oversight/cards/card.js";
import type { Ledger } from "../../store/ledger.js";
import { allSessions } from "../recorded-sessions.js";
import type { Found } from "./find.js";

/** What would stop an ask or a refusal. */
export interface Change {
  readonly steps: readonly string[];
  /** The permit to add, if a step says so. */
  readonly permit?: PermitText;
}

const ONLY_A_YES = "Nothing in the declaration stops this: it needs your yes each time.";

/** What to do about each rule. Rules 7 and 8 are missing, since a permit lifts them. */
const STEPS: Readonly<Partial<Record<Code, (agent: string, tool: string) => string>>> = {
  paused: (agent) => `Read \`mastbound cases list\`, and then run \`mastbound shield lift ${agent}\`.`,
  not_declared: (agent, tool) =>
    `Declare ${tool}, if there is such a tool, with the autonomy that it needs. If its server has changed, run \`mastbound integrations approve\`; at the model door, \`mastbound agent functions ${agent}\`.`,
  out_of_scope: () =>
    "If it names a protected file, edit that yourself. Otherwise add just that folder to the config's `workspace` or that host to the declaration's `hosts`, or loosen that constraint.",
  over_budget: () => "Start a new run with `mastbound runs new`, or raise the `budget`.",
  ask_first: (_, tool) => `Remove ${tool} from \`ask_first\`.`,
  not_earned: (agent) =>
    `Have its model pass \`mastbound agent eval ${agent}\`, or see \`mastbound shield status\` for a flag.`,
  unreviewed: () => "Review the draft first: see `mastbound drafts list`.",
  new_package: () => "Approve it once: a yes to a package lasts for the project.",
  unknown_tool: (_, tool) => `Label ${tool} in mastbound.yaml, and declare it.`,
  outside_workspace: () => "Add just that folder to the config's `workspace`.",
  outside_permits: (_, tool) => `Loosen the limit in the permit for ${tool}, or give the run its facts.`,
};

/** What to do about each of these rules that no permit lifts. */
export function stepsFor(codes: readonly Code[], agent: string, tool: string): string[] {
  const others = codes.filter((code) => code !== "after_untrusted" && code !== "exfiltration");
  return [...new Set(others.map((code) => STEPS[code]?.(agent, tool) ?? ONLY_A_YES))];
}

/** Finds the change for a recorded decision, and why each permit missed. */
export async function changeFor(
  ledger: Ledger,
  machine: Machine,
  found: Found,
  approval: Approval | undefined,
): Promise<{ change: Change; misses: readonly string[]; carries: readonly string[] }> {
  const { run, record } = found;
  const agent = approval?.ask.agent ?? run.agent;
  const replayed = await replayOf(ledger, machine, found);
  const misses = approval ? describeMisses(approval.ask.misses) : (replayed?.misses ?? []);
  const carries = approval?.ask.carries ?? replayed?.carries ?? [];
  if (replayed?.passes) {
    const step = "None: the declaration as it stands allows this call. An edit applies from the next run.";
    return { change: { steps: [step] }, misses, carries };
  }
  const codes = record.would_ask ?? record.codes;
  const steps = stepsFor(codes, agent, record.op.name);
  const permit = replayed ? replayed.permit : approval && permitTextsOf(approval)[0];
  if (steps.length > 0) return { change: { steps }, misses, carries };
  const add = `Add this to the permits of ${agent}. A hijacked agent can do all that it allows.`;
  const change = permit
    ? { steps: replayed?.advice ? [add, replayed.advice] : [add], permit }
    : {
        steps: [
          "No narrow permit is safe for this call. A session that has read nothing untrusted would not be stopped.",
        ],
      };
  return { change, misses, carries };
}

/** Decides the call again under today's declaration. Undefined if that cannot be loaded, or the call cannot be replayed. */
async function replayOf(ledger: Ledger, machine: Machine, { run, record }: Found) {
  if (record.under !== undefined || !existsSync(run.project)) return undefined;
  try {
    const subject = unwatched(findSubject(run.agent, { config: run.project }, machine));
    const judged = await rejudge(subject, await allSessions(ledger, subject, run.session));
    const one = judged.find(({ past }) => past.run === run.id && past.seq === record.seq);
    if (one === undefined) return undefined;
    const permit = narrowestThatPasses(subject, one);
    // A replay knows of no pause, flag or reviewer, and counts only this session against a constraint.
    const isReplayable = record.codes.every((code) =>
      /^(?:after_untrusted|exfiltration|ask_first|outside_permits)$/.test(code),
    );
    return {
      passes: isReplayable && one.decision.verdict === "allow",
      misses: missesOf(subject.grant, one.decision),
      carries: one.decision.carries,
      permit: permit && permitText(permit, subject.setting.folder),
      advice: permit && wordingAdvice(subject.grant, permit),
    };
  } catch (error) {
    if (error instanceof MastboundError) return undefined;
    throw error;
  }
}
