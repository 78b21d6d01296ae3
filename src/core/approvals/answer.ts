import { digestOf } from "../base/digest.js";
import { MastboundError } from "../base/errors.js";
import type { Answer } from "../chain/records.js";
import { type Approval, audienceOf } from "../chain/rows.js";
import { may } from "../gate/access.js";
import { type Scope, withAnswer } from "../gate/answers.js";
import type { Effect } from "../gate/label.js";
import type { Starter } from "../gate/state.js";
import type { Permit } from "../gate/terms.js";
import type { Ledger, LedgerReader } from "../ledger.js";
import { stopWaiting } from "../sessions/run-clock.js";
import { stateOf } from "../sessions/runs.js";
import { alsoEnds } from "./offers.js";

/** A person's answer to the card that they were shown. The door vouches for who they are. */
export interface GivenAnswer {
  readonly id: string;
  /** The seal on the card. An answer to any other is void. */
  readonly seal: string;
  readonly answer: Scope | "deny";
  readonly planted?: boolean;
  readonly by: Starter;
}

/** Writes a permit into a declaration, for the answer `always`. */
export type PermitWriter = (approval: Approval, permit: Permit) => Promise<void>;

/** The approval with this id, if it still waits for an answer. */
export async function waitingApproval(
  ledger: Pick<Ledger, "approval">,
  id: string,
  now: number,
): Promise<Approval> {
  const approval = await ledger.approval(id);
  const hint = "`mastbound approvals list` shows what waits.";
  if (approval === undefined) throw new MastboundError("not_found", `there is no approval ${id}`, hint);
  if (approval.status === "pending" && now < approval.expires_at) return approval;
  const fate = {
    pending: "has expired",
    void: "is void",
    used: "has been used",
    approved: "has been approved",
    denied: "has been denied",
  };
  throw new MastboundError("not_answerable", `the approval ${id} ${fate[approval.status]}`, hint);
}

/** Records an answer, applies its scope, and approves the run's other pending cards that the scope covers. */
export async function answerApproval(
  ledger: Ledger,
  given: GivenAnswer,
  now: number,
  writePermit: PermitWriter,
): Promise<void> {
  const waiting = await waitingApproval(ledger, given.id, now);
  const scopes = await scopesFor(ledger, waiting, given.by);
  await ledger.inSession(waiting.session, async (transaction) => {
    const approval = await waitingApproval(transaction, given.id, now);
    const run = await transaction.run(approval.run);
    if (run === undefined)
      throw new MastboundError(
        "not_found",
        `there is no run ${approval.run}`,
        "Run `mastbound audit verify`.",
      );
    checkAnswer(approval, given, scopes);

    const { permit } = approval.ask.offer;
    const before = stateOf(transaction.session, run, now);
    const {
      task,
      similar,
      session: lifted,
    } = given.answer === "deny" ? before : withAnswer(before, given.answer, permit);
    if (lifted !== before.session)
      await transaction.changeSession({ memory: { ...transaction.session.memory, session: lifted } });

    const answer: Answer = {
      answer: given.answer,
      by: given.by.name,
      ...(given.planted && { planted: true }),
    };
    await transaction.changeApproval(approval.id, given.answer === "deny" ? "denied" : "approved", {
      answer: { ...answer, at: now },
    });
    let stillWaits = false;
    for (const other of await transaction.unusedIn(run.id, now)) {
      if (other.status !== "pending") continue;
      if (given.answer !== "deny" && alsoEnds(given.answer, approval.ask.offer, other.ask.offer)) {
        await transaction.changeApproval(other.id, "approved");
      } else stillWaits = true;
    }
    const clock = stillWaits ? run.tally : stopWaiting(run.tally, now);
    const tally = {
      ...clock,
      task,
      similar,
      answers: clock.answers + 1,
      active_at: given.answer === "deny" ? clock.active_at : now,
    };
    const { sealed, approvers } = approval.ask;
    const everyone = (given.planted && may(given.by, { kind: "stop agent", approvers })) || undefined;
    const entry = { kind: "answer", approval: approval.id, op: sealed.op, ...answer, everyone } as const;
    await transaction.record({ ...run, tally }, [{ entry, at: now }]);
    // Last, so that a declaration is not widened by an answer that then fails.
    if (given.answer !== "always" || permit === undefined) return;
    // An answer in another session may be rewriting the same file.
    await transaction.lock(digestOf(["declaration", approval.ask.project, approval.ask.agent]));
    await writePermit(approval, permit);
  });
}

/** Whether someone may see an approval's card, and deny it. */
export function mayAnswer({ ask }: Approval, who: Starter): boolean {
  return may(who, { kind: "answer", ...audienceOf(ask) });
}

/** Returns the answers on a card, besides `deny`, that this person may give. */
export async function scopesFor(
  ledger: LedgerReader,
  { ask, run }: Approval,
  who: Starter,
): Promise<Scope[]> {
  const found = await ledger.run(run);
  const held = found ? (await ledger.grant(found.terms.grant)).effects : [];
  // These two lift a rule for all that the run may do, and not only for this call.
  const effectsOf = (scope: Scope): readonly Effect[] =>
    scope === "task" || scope === "session" ? [...ask.sealed.effects, ...held] : ask.sealed.effects;
  return ask.offer.scopes.filter((scope) =>
    may(who, { kind: "approve", ...audienceOf(ask), scope, effects: effectsOf(scope) }),
  );
}

/** Throws unless the card offers this answer. */
export function checkOffered({ id, ask }: Approval, answer: Scope | "deny"): void {
  if (answer === "deny" || ask.offer.scopes.includes(answer)) return;
  const unwatched = answer === "session" ? ", or no person drives its session" : "";
  const message = `${answer} is not offered for ${id}: it would not stop this ask from coming back${unwatched}`;
  throw new MastboundError("not_answerable", message, `Answer with ${ask.offer.scopes.join(", ")} or deny.`);
}

function checkAnswer(approval: Approval, { seal, answer, by }: GivenAnswer, scopes: readonly Scope[]): void {
  const refuse = (message: string, hint: string) => new MastboundError("not_answerable", message, hint);
  const { id, ask } = approval;
  if (by.via !== "person") throw refuse("only a person can answer an approval", "Answer on a terminal.");
  if (!mayAnswer(approval, by)) {
    throw ask.approvers.length > 0
      ? refuse(`${id} is for the approvers that its declaration names`, "Ask one of them, or an admin.")
      : refuse(`${id} belongs to another person's run`, "Ask its owner, or an admin.");
  }
  if (seal !== ask.seal) throw refuse(`${id} is not what the card showed`, "Look at it again.");
  checkOffered(approval, answer);
  if (answer === "deny" || scopes.includes(answer)) return;
  const hint = scopes.length > 0 ? `Answer with ${scopes.join(", ")} or deny.` : "Deny it, or ask an admin.";
  throw answer === "always"
    ? refuse("only an admin can answer always", hint)
    : refuse(`${answer} would allow an effect that the role ${by.role} lacks`, hint);
}
