import { permitYaml } from "../config/add-permit.js";
import type { Scope } from "../gate/answers.js";
import type { Code } from "../gate/decision.js";
import { LOCAL, OPEN_WEB } from "../gate/grant.js";
import type { Card } from "../guard/card.js";
import type { Origin } from "../guard/origins.js";
import { section, timeOf, visibleJson } from "./output.js";

const LONG_CALL = 1500;
const LONGEST_VALUE = 200;

const BECAUSE: Partial<Record<Code, string>> = {
  ask_first: "Its declaration says to ask first.",
  not_earned: "Its model has not passed this agent's evaluations, so all that does more than read needs you.",
  reviewer: "The reviewer, a second model, did not think that your goal called for this.",
  after_untrusted: "It has read text that a stranger may have written, and this call has real effects.",
  exfiltration: "It holds private material and a stranger's words, and this call is a way out.",
  unreviewed: "The draft was written after reading untrusted text, and nobody has reviewed it.",
};

/** What each answer allows, besides the call on the card. */
export const SCOPE_MEANING: Readonly<Record<Scope, string>> = {
  once: "only this call",
  similar: "calls like it, for the rest of this run",
  always: "calls like it, for good: adds a permit to the declaration",
  task: "for this run, stop asking merely because it read untrusted text",
  session: "the same, for this whole session",
};

/** A card as lines for a terminal. The call comes first, so that a long one cannot push the facts off the screen. */
export function cardLines(card: Card): string[] {
  const call = visibleJson(card.args, 2);
  const change = card.diff ? [card.diff.title, ...card.diff.lines] : [];
  const length = call.length + change.join("\n").length;
  const title = `${card.agent} wants to use ${card.tool}  (${card.id})`;
  const untraced = card.untraced > 0 ? [`and ${card.untraced} more, which only the call above shows`] : [];
  return [
    title,
    ...section("Call", call.split("\n")),
    ...section("Change", change),
    ...(length > LONG_CALL ? ["", `${title}. What stands above is ${length} characters long.`] : []),
    ...section(
      "Why",
      card.codes.map((code) => `${BECAUSE[code] ?? ""} (${code})`),
    ),
    ...section("Effects", [card.effects.join(", ")]),
    ...section(
      "Has read",
      card.untrusted.map((source) => `${source} (untrusted)`),
      "nothing untrusted",
    ),
    ...section("Private", card.private, "nothing"),
    ...section("Goes to", [
      whereTo(card),
      ...card.files,
      ...card.destinations.map(destinationLine),
      ...untraced,
    ]),
    ...section("Permits", card.misses),
    ...section("Project", [card.project]),
    ...section("Expires", [timeOf(card.expires_at)]),
  ];
}

/** The answers that a card offers, a line each. */
export function answerLines({ scopes }: Card): string[] {
  return section(
    "Answers",
    scopes.map((scope) => `${scope.padEnd(9)}${SCOPE_MEANING[scope]}`),
  );
}

/** The permit behind `similar` and `always`, as it would be written. */
export function permitLines({ permit }: Card): string[] {
  return permit ? section("Permit", permitYaml(permit).split("\n")) : [];
}

function whereTo({ host, outbound }: Card): string {
  if (host === undefined)
    return outbound ? "the live pages, where anyone may read it" : "Mastbound's own store";
  if (host === OPEN_WEB) return "anywhere on the web";
  if (host !== LOCAL) return host;
  return outbound ? "a place where Mastbound cannot follow it" : "this machine only";
}

function destinationLine({ name, value, origin }: Card["destinations"][number]): string {
  const shown = value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
  return `${name.slice(0, LONGEST_VALUE)}: ${visibleJson(shown)}  <- ${originText(origin)}`;
}

function originText(origin: Origin): string {
  switch (origin.seen) {
    case "typed":
      return "typed by you";
    case "declaration":
      return "in your declaration";
    case "fact":
      return "given to the run by its host";
    case "system":
      return `first seen in ${origin.source}`;
    case "untrusted":
      return `only in untrusted source ${origin.sources.join(", ")}`;
    case "nowhere":
      return origin.partly
        ? "seen nowhere in the part of its reading that was indexed"
        : "seen nowhere in what it read";
  }
}
