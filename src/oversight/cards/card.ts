import { dirname } from "node:path";
import { describeMisses } from "../../config/permit-misses.js";
import type { Approval } from "../../core/chain/rows.js";
import { permitsOf, type Scope } from "../../core/gate/approvals/answers.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { Effect } from "../../core/gate/label.js";
import { runsWorkspaceCode } from "../../core/gate/unconfined.js";
import { isUnconfinedShell } from "../../core/gate/undo.js";
import type { LedgerReader } from "../../core/ledger.js";
import { type PermitText, permitText } from "../../editing/add-permit.js";
import { clipped } from "../../platform/clipped.js";
import { type Diff, diffOf } from "../../platform/diff.js";
import { mentionsHook } from "../../platform/hook-entry.js";
import { shellWord } from "../../platform/shell.js";
import { type Heading, HOOKS_WARNING, whereTo } from "./card-wording.js";
import { type TracedValue, traceDestinations, untracedIn, valuesIn } from "./origins.js";
import { partiesIn } from "./parties.js";
import { type CardPlan, cardPlanOf } from "./plan.js";
import { coverOf, type Wider, widerOf } from "./reach.js";

const LONGEST_TARGET = 120;

/** All that a person needs in order to answer. It is a copy: the sealed record is the authority. */
export interface Card extends Heading {
  readonly id: string;
  readonly seal: string;
  readonly project: string;
  readonly agent: string;
  /** The id of the person or customer whose run asks. */
  readonly owner: string;
  readonly session: string;
  readonly run: string;
  readonly args: JsonObject;
  readonly effects: readonly Effect[];
  readonly reason: string;
  /** If a watchdog flag caused the ask: a sentence that says so, and when the flag ends. */
  readonly flag?: string;
  /** The untrusted sources that the session has read. */
  readonly untrusted: readonly string[];
  /** The private material that it holds, and any files that would go out with this call. */
  readonly private: readonly string[];
  /** The pages that it names, and where the files that it names really are. */
  readonly files: readonly string[];
  readonly destinations: readonly TracedValue[];
  /** How many more destinations the arguments hold than are listed there. */
  readonly untraced: number;
  /** What it would change in a page or a file. */
  readonly diff?: Diff;
  /** For a command outside the sandbox: the command that shows the unreviewed changes which it could run. */
  readonly unreviewed?: string;
  /** Why each permit for this tool did not cover the call. */
  readonly misses: readonly string[];
  /** The answers that are offered besides `deny`. */
  readonly scopes: readonly Scope[];
  /** What `similar` would allow for this run, and `always` forever. */
  readonly permit?: PermitText;
  /** The permits that come with it, for the same sites through other tools. */
  readonly also: readonly PermitText[];
  /** What those permits cover beyond this call's destinations and sources, in words. */
  readonly covers: readonly string[];
  /** The destinations that `similar` and `always` can widen. */
  readonly wider: readonly Wider[];
  /** The run's plan, if the call matches one of its steps. */
  readonly plan?: CardPlan;
  readonly created_at: string;
  readonly expires_at: string;
}

/** A card's heading. Without traced destinations it needs no look at the session, and lists parties in the call's order. */
function headingOf({ ask }: Approval, traced?: readonly TracedValue[]): Heading {
  const { sealed, host, outbound } = ask;
  const isSent = outbound && host !== undefined;
  const parties = isSent ? partiesIn(traced ?? valuesIn(ask.destinations), sealed.effects) : [];
  return { tool: sealed.op.name, codes: sealed.codes, parties, host, outbound };
}

/** What tells a call from others in a list: whom it names, or else its file or command, or else where it goes. */
export function targetOf(approval: Approval): string {
  const heading = headingOf(approval);
  if (heading.parties.length > 0) return whereTo({ ...heading, host: undefined });
  const line = valuesIn(approval.ask.destinations)
    .map(({ value }) => value)
    .join(", ")
    .replace(/\s+/g, " ")
    .trim();
  return clipped(line, LONGEST_TARGET) || whereTo(heading);
}

/** The card for an approval. */
export async function cardOf(
  ledger: LedgerReader,
  approval: Approval,
  trace = traceDestinations,
): Promise<Card> {
  const { id, session, run, ask } = approval;
  const { sealed, offer } = ask;
  const { permit, wider = [] } = offer;
  const [written, ...also] = permitTextsOf(approval);
  const destinations = await trace(ledger, approval);
  return {
    id,
    seal: ask.seal,
    project: ask.project,
    agent: ask.agent,
    owner: sealed.owner,
    session,
    run,
    ...headingOf(approval, destinations),
    args: ask.args,
    effects: sealed.effects,
    reason: ask.reason,
    flag: ask.flag,
    untrusted: ask.marks.untrusted,
    private: sealed.private,
    files: sealed.documents.map(({ identity }) => identity),
    destinations,
    untraced: untracedIn(approval),
    diff: ask.change && withWarning(diffOf(ask.change, ask.args)),
    unreviewed:
      isUnconfinedShell(sealed.op.name) ||
      runsWorkspaceCode({ ...sealed.op, host: ask.host, args: ask.args }, sealed.effects)
        ? `mastbound files changes --config ${shellWord(ask.project)}`
        : undefined,
    misses: describeMisses(ask.misses),
    scopes: offer.scopes,
    permit: written,
    also,
    covers: coverOf(permitsOf(offer)),
    wider: permit ? wider.map((widening) => widerOf(widening, permit, ask)) : [],
    plan: offer.plan && cardPlanOf(offer.plan),
    created_at: new Date(approval.created_at).toISOString(),
    expires_at: new Date(approval.expires_at).toISOString(),
  };
}

/** Puts a warning in the title of a diff that removes or alters a line which starts one of our hooks. */
function withWarning({ title, lines }: Diff): Diff {
  const hooks = (sign: string) =>
    lines.filter((line) => line.startsWith(sign) && mentionsHook(line)).map((line) => line.slice(1).trim());
  const [removed, added] = [hooks("-"), hooks("+")];
  const takesAway = removed.length > added.length || removed.some((line) => !added.includes(line));
  return { title: takesAway ? `${title}. ${HOOKS_WARNING}` : title, lines };
}

/** The permits that `similar` and `always` give, as they would be written, with the arguments in `widen` widened. */
export function permitTextsOf({ ask }: Approval, widen?: readonly string[]): PermitText[] {
  return permitsOf(ask.offer, widen).map((permit) => permitText(permit, dirname(ask.project)));
}
