import type { CardView } from "../../src/doors/http/console/approvals.js";
import { SCOPE_MEANING } from "../../src/oversight/cards/card-wording.js";
import { Text, timeText } from "./text.js";

const FATES = {
  approved: "Approved. The call has not run yet. If the agent has stopped waiting, tell it to go on.",
  used: "Approved, and used for its one call.",
  unused: "Approved, but the approval expired before the agent used it. The call did not run.",
  denied: "Denied. The call did not run.",
  expired: "Nobody answered in time, so the call did not run.",
  void: "This ask is void: its run ended, or what it showed has changed.",
};

/** What became of a card, who answered it, and what that answer covers. */
export function Fate({ card, status }: { card: CardView; status: keyof typeof FATES }) {
  const isCovered = status === "approved" || status === "used" || status === "unused";
  return (
    <p className="fate" role="status">
      <strong>{fateText(card, status)}</strong>{" "}
      <Text>
        {card.answer ? answerText(card.answer) : isCovered ? "The answer to another card covered it." : ""}
      </Text>
    </p>
  );
}

/** A yes does not always let its call through: a pause comes before any answer. */
function fateText({ answer, paused_until }: CardView, status: keyof typeof FATES): string {
  const paused = paused_until && `the agent is paused until ${timeText(paused_until)}`;
  if (status === "approved" && paused) return `Approved, but ${paused}. Until then the call is refused.`;
  if (status !== "void" || answer === undefined || answer.answer === "deny") return FATES[status];
  return `Approved, but the call did not run: ${paused ?? "it was refused, its run ended, or what it showed changed"}.`;
}

function answerText({ by, answer, planted, widen, struck }: NonNullable<CardView["answer"]>): string {
  if (planted)
    return `${by} answered deny (planted), which pauses the agent for 24 hours, at least for this run's owner.`;
  if (answer === "deny") return `${by} answered deny.`;
  return [
    `${by} answered ${answer}: ${SCOPE_MEANING[answer]}.`,
    ...(struck ? [`Struck out: ${struck.map((number) => `step ${number}`).join(", ")}.`] : []),
    ...(widen ? [`Widened beyond this call: ${widen.join(", ")}.`] : []),
  ].join(" ");
}
