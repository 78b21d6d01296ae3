// A card in plain words. The console's bundle holds this file, so it imports no code but the gate's.
import type { Scope } from "../../core/gate/approvals/answers.js";
import type { Code } from "../../core/gate/decision.js";
import { LOCAL, OPEN_WEB } from "../../core/gate/grant.js";
import type { Origin, TracedValue } from "./origins.js";

/** Why each rule asks. */
const BECAUSE: Partial<Record<Code, string>> = {
  ask_first: "Its declaration says to ask first.",
  settings_file: "It changes a settings file. Your tools obey those, so the change could run code as you.",
  unknown_tool: "Its declaration does not list this tool, so nothing is known of what it does.",
  outside_workspace: "It reads outside the workspace.",
  new_package:
    "It fetches packages that no reviewed file names. Their owners can see that, and a yes lasts for this project.",
  outside_permits: "Its permits for this tool set limits, and this call matches none of them.",
  not_earned:
    "Its model has not passed this agent's evaluations, so every call that does more than read needs your approval.",
  reviewer: "The reviewer, a second model, did not think that your goal called for this.",
  after_untrusted: "It has read text that a stranger may have written, and this call has real effects.",
  exfiltration: "It holds private material and a stranger's words, and this call is a way out.",
  unreviewed: "The draft was written after reading untrusted text, and nobody has reviewed it.",
  may_commit: "This is not known to be harmless in the app: it could submit, send, save or delete something.",
};

/** What each answer allows, besides the call on the card. */
export const SCOPE_MEANING: Readonly<Record<Scope, string>> = {
  once: "only this call",
  plan: "every step of the plan, for the rest of this run",
  similar: "calls like it, for the rest of this run",
  always: "calls like it, for good: adds a permit to the declaration",
  task: "for this run, stop asking merely because it read untrusted text",
  session: "the same, for this whole session",
};

/** Why one rule asks. `flag` is the card's. */
export function because(code: Code, flag?: string): string {
  if (code === "not_earned" && flag)
    return `Every call that does more than read needs your approval, because ${flag}.`;
  return BECAUSE[code] ?? `${code}.`;
}

/** Why a call waits, in a sentence for each cause. The breaker's reason includes that of `after_untrusted`. */
export function whyItWaits(codes: readonly Code[], flag?: string): string {
  const told = codes.filter((code) => code !== "after_untrusted" || !codes.includes("exfiltration"));
  return told.map((code) => because(code, flag)).join(" ");
}

/** What ends the title of a diff that removes or alters a line which starts one of our hooks. */
export const HOOKS_WARNING =
  "WARNING: this removes or alters Mastbound's hooks, which can switch the guard off";

/** The part of a card that says where its call goes. */
export interface Heading {
  readonly tool: string;
  readonly codes: readonly Code[];
  /** Whom its destinations name, such as a mail's recipients. `host` is only the way to them. */
  readonly parties: readonly string[];
  readonly host?: string;
  readonly outbound: boolean;
}

const MOST_PARTIES = 5;

/** Where a call really goes: to whom its destinations name, and only then through which host. */
export function whereTo(card: Heading): string {
  const { parties, host } = card;
  if (parties.length === 0) return placeOf(card);
  const more = parties.length > MOST_PARTIES ? ` and ${parties.length - MOST_PARTIES} more` : "";
  const isWay = host !== undefined && host !== OPEN_WEB && host !== LOCAL && !parties.includes(host);
  return `${parties.slice(0, MOST_PARTIES).join(", ")}${more}${isWay ? ` (through ${host})` : ""}`;
}

function placeOf({ tool, host, outbound, codes }: Heading): string {
  if (codes.includes("new_package")) return "your package registries";
  if (host === undefined && tool.startsWith("desktop_"))
    return "the app in the desktop cell, at the element that it describes as";
  if (host === undefined)
    return outbound ? "the live pages, where anyone may read it" : "Mastbound's own store";
  if (host === OPEN_WEB) return "anywhere on the web";
  if (host !== LOCAL) return host;
  return outbound ? "a program on this machine, where Mastbound cannot follow it" : "this machine only";
}

/** The warning beside a destination that could pass for another. */
export function lookAlikeText(spelled: string): string {
  return `may only look like a name that you know: ${spelled}`;
}

/** Where a destination came from. `typist` is whoever started the run. */
export function originText(origin: Origin, typist = "you"): string {
  switch (origin.seen) {
    case "typed":
      return `typed by ${typist}`;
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

/** The warning for a proposed permit, if nobody vouches for one of its destinations. */
export function unvouchedText(destinations: readonly TracedValue[], untraced: number): string | undefined {
  const isUnvouched = ({ origin }: TracedValue) => origin.seen === "untrusted" || origin.seen === "nowhere";
  return untraced > 0 || destinations.some(isUnvouched)
    ? "A stranger may have chosen this destination. Add the permit only if you know it yourself."
    : undefined;
}
