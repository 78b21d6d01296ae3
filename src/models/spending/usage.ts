// What people see and set of callers' caps and spending.

import type { Credentials } from "../../auth/credentials.js";
import { agentNames, type Project } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Estimated } from "../../core/gate/budget.js";
import type { Amount, Measure } from "../../core/gate/spending.js";
import type { Spend } from "../../core/ledger.js";
import { accountAt, dayOf } from "../../core/spending/accounts.js";
import { type Account, capLimits, isShare, NOTHING, plus, UNUSED } from "../../core/spending/caps.js";
import type { Ledger } from "../../store/ledger.js";

const DAY = 86_400_000;

/** One cap of a caller's, and how much of it is used or reserved. Money is in millionths. */
interface CapUse {
  readonly name: string;
  readonly measure: Measure;
  readonly cap: number;
  readonly used: number;
  /** Whether a person set it. Otherwise it is the default. */
  readonly stated: boolean;
  /** When its period ends, and `used` starts again from nothing. */
  readonly resets_at: string;
}

/** A caller, and each cap that holds for it. */
export interface CallerCaps {
  readonly caller: string;
  readonly caps: readonly CapUse[];
}

/** What was spent on models in some whole UTC days, up to today. Money is in millionths. */
export interface UsageReport {
  readonly currency: string;
  readonly days: readonly string[];
  readonly total: Amount;
  /** The part of the total that is only an estimate. */
  readonly estimated: Estimated;
  readonly spending: readonly Omit<Spend, "project">[];
}

/** The caller that a person means by `agent:NAME`, `token:NAME` or `connection:NAME`. An id may stand for a name. */
export async function callerNamed(text: string, project: Project, credentials: Credentials): Promise<string> {
  const [, written = "", name = ""] = /^(\w+):(.+)$/.exec(text.trim()) ?? [];
  const kind = written.toLowerCase();
  if (kind === "token" || kind === "connection")
    return `${kind}:${(await credentials.named(kind, name, Date.now())).id}`;
  if (kind !== "agent") {
    throw new MastboundError(
      "bad_input",
      `${text} is not a caller`,
      "Write agent:NAME, token:NAME or connection:NAME.",
    );
  }
  const names = agentNames(project);
  if (names.includes(name)) return `agent:${name}`;
  throw new MastboundError(
    "not_found",
    `there is no agent ${name}`,
    `The agents are: ${names.join(", ") || "none"}.`,
  );
}

/** The caps of every declared agent, of any other caller that has an account, and of those in `also`. */
export async function capsOf(
  ledger: Ledger,
  project: Project,
  now: number,
  also: readonly string[] = [],
): Promise<CallerCaps[]> {
  const accounts = (await ledger.spending.accounts(project.file)).filter((one) => !isShare(one));
  const stored = new Map(accounts.map((one) => [one.caller, one]));
  const callers = new Set([...agentNames(project).map((name) => `agent:${name}`), ...stored.keys(), ...also]);
  return [...callers].map((caller) =>
    usesOf(accountAt(stored.get(caller) ?? { caller, caps: {}, meters: UNUSED }, now)),
  );
}

/** What was spent in the last so many days; with `caller`, only what counted against that caller. */
export async function usageOf(
  ledger: Ledger,
  project: Project,
  now: number,
  count: number,
  caller?: string,
): Promise<UsageReport> {
  const days = Array.from({ length: count }, (_, at) => dayOf(now - (count - 1 - at) * DAY));
  const spending = (await ledger.spending.since(project.file, days[0] ?? dayOf(now)))
    .filter((spend) => caller === undefined || spend.caller === caller || `agent:${spend.agent}` === caller)
    .map(({ project: _, ...spend }) => spend);
  const total = spending.reduce((sum: Amount, spend) => plus(sum, spend), NOTHING);
  const part = (measure: keyof Estimated) =>
    spending.reduce((sum, spend) => sum + spend.estimated[measure], 0);
  const estimated = { tokens: part("tokens"), money: part("money") };
  return { currency: project.settings.gateway.currency, days, total, estimated, spending };
}

function usesOf(account: Account): CallerCaps {
  const caps = capLimits(account).map(({ name, measure, cap, left, resets_at = 0 }) => ({
    name,
    measure,
    cap,
    used: cap - left,
    stated: Object.hasOwn(account.caps, name),
    resets_at: new Date(resets_at).toISOString(),
  }));
  return { caller: account.caller, caps };
}
