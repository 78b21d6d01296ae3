import { stepTerms } from "../config/plans/wording.js";
import type { Decided } from "../core/chain/records.js";
import { moneyText } from "../core/gate/budget.js";
import { estimateText } from "../core/gate/spending.js";
import { headed, type Section } from "../platform/sections.js";
import type { AllowedCall, Receipt, SignedReceipt, Stop } from "./receipt-format.js";

/** A receipt in plain words. */
export function receiptSections(
  { receipt, key }: SignedReceipt,
  timeOf: (at: number | string) => string,
): Section[] {
  const { starter, started_at, ended, marks, inherited, answers, spent, budget, lost, chain } = receipt;
  const earlier = [...new Set([...inherited.untrusted, ...inherited.private])];
  const by = ({ under }: AllowedCall | Stop) => {
    const handed = receipt.delegates.find(({ seq }) => seq === under);
    return handed ? ` (by ${handed.agent})` : "";
  };
  const seconds = (duration = 0) => `${Math.round(duration / 1000)}s`;
  return [
    headed("Started", [`${timeOf(started_at ?? 0)} by ${starter?.name} (${starter?.role})`]),
    headed("Ended", ended ? [`${timeOf(ended.at)}: ${ended.reason}`] : [], "not yet"),
    headed(
      "Read",
      [
        ...(receipt.attachments ? ["attachments", ...receipt.attachments.map(indented)] : []),
        ...receipt.read.flatMap((read) => [readLine(read, receipt), ...read.names.map(indented)]),
      ],
      "nothing",
    ),
    headed("Earlier", earlier.length > 0 ? [`the run began with marks from ${earlier.join(", ")}`] : []),
    headed(
      "Rests on",
      receipt.rests_on_untrusted.map((source) => `untrusted content from ${source}`),
      "no untrusted content",
    ),
    headed("Private", marks.private, "nothing"),
    headed(
      "Plan",
      (receipt.plan ?? []).map(
        (step, at) => `${at + 1}. ${stepTerms(step)} (by the ${step.by}; ${step.used} used)`,
      ),
    ),
    headed("Handed", delegateLines(receipt.delegates, undefined)),
    headed(
      "Did",
      receipt.did.map((act) => actLine(act) + by(act)),
      receipt.read.length > 0 ? "nothing but read" : "nothing",
    ),
    headed(
      "Stopped",
      receipt.stopped.map((stop) => stopLine(stop) + by(stop)),
      "nothing",
    ),
    headed(
      "Answers",
      answers.map(
        ({ by, answer, planted, widen, struck, tool, approval }) =>
          `${by}: ${answer}${planted ? " (planted)" : ""}${widen ? ` (widening ${widen.join(", ")})` : ""}${struck ? ` (striking out step ${struck.join(", ")})` : ""}, for ${tool} (${approval})`,
      ),
      "none",
    ),
    headed("Spent", [
      `${spent.steps} of ${budget?.steps} steps, ${spent.tool_calls} of ${budget?.tool_calls} tool calls, ${seconds(spent.duration)} of ${seconds(budget?.duration)}`,
      ...(budget?.tokens
        ? [
            `${spent.tokens} of ${budget.tokens} tokens, cost ${moneyText(spent.money)} of ${moneyText(budget.money)}${estimateText(spent.estimated)}`,
          ]
        : []),
    ]),
    headed(
      "Lost",
      lost.map(({ name, cause }) => `${name}: ${cause}`),
    ),
    headed("Signed", [
      `${chain.records} ${chain.records === 1 ? "record" : "records"}, with the Ed25519 key ${key}`,
    ]),
  ];
}

/** A call's destinations, to stand after its tool's name. */
export function destinationText(destinations: Decided["destinations"]): string {
  return destinations.map(({ name, value }) => ` ${name}=${value}`).join("");
}

function indented(line: string): string {
  return `  ${line}`;
}

function delegateLines(all: Receipt["delegates"], above: number | undefined): string[] {
  return all
    .filter(({ under }) => under === above)
    .flatMap(({ seq, agent, attempts }) => [
      `to ${agent}: ${attempts} ${attempts === 1 ? "attempt" : "attempts"}`,
      ...delegateLines(all, seq).map(indented),
    ]);
}

function readLine({ source, calls, bytes }: Receipt["read"][number], { marks }: Receipt): string {
  const notes = [
    marks.untrusted.includes(source) && "untrusted",
    marks.private.includes(source) && "private",
  ];
  return [`${source}: ${calls} ${calls === 1 ? "result" : "results"}`, `${bytes} bytes`, ...notes]
    .filter(Boolean)
    .join(", ");
}

function actLine({ tool, destinations, outcome, approval, would_ask }: AllowedCall): string {
  const notes = [
    outcome === "unknown" && "outcome unknown",
    outcome === "error" && "failed",
    approval && `approved as ${approval}`,
    would_ask && `would have asked (${would_ask.join(", ")})`,
  ];
  return [`${tool}${destinationText(destinations)}`, ...notes].filter(Boolean).join(", ");
}

function stopLine({ tool = "a message", destinations, verdict, codes, reason }: Stop): string {
  return `${tool}${destinationText(destinations)}: ${verdict === "ask" ? "held" : "refused"}, ${codes.join(", ") || reason}`;
}
