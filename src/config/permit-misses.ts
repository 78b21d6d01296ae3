import type { Miss } from "../core/gate/permits/permits.js";
import { clipped } from "../platform/clipped.js";
import { conditionTerms, listed } from "./condition-wording.js";

const LONGEST_TERMS = 300;

/** `number` counts the declaration's permits from 1. */
type Numbered = Miss & { readonly number?: number };

/** Misses in plain words, each once. After `always` the run holds a copy of the new permit, which is left out. */
export function describeMisses(misses: readonly Numbered[]): string[] {
  const declared = new Set(misses.filter(({ number }) => number).map(whatMissed));
  const told = misses.filter((miss) => miss.number || !declared.has(whatMissed(miss)));
  return [...new Set(told.map(describeMiss))];
}

function describeMiss(miss: Numbered): string {
  const permit = miss.number ? `permit ${miss.number}` : "an earlier answer or permit";
  // A card from release 0.1.0 did not keep the conditions.
  if ((miss.why === "not_met" || miss.why === "not_sent") && miss.conditions === undefined)
    return `${permit}: the argument ${miss.arg} does not meet its condition`;
  return `${whatMissed(miss)} (${permit})`;
}

function whatMissed(miss: Miss): string {
  if (miss.why === "used_up") return "its times are used up for this session";
  if (miss.why === "may_not_carry") return `it may not carry ${listed(miss.sources, "or")}`;
  const { why, arg, fact, conditions = [] } = miss;
  if (why === "not_named") return `\`${arg}\` may not be sent`;
  if (fact) return `\`${arg}\` is tested against the fact ${fact}, and this run has no usable one`;
  const terms = conditionTerms(conditions);
  const shown = clipped(terms, LONGEST_TERMS);
  return `\`${arg}\` must be ${why === "not_sent" ? "sent, and be " : ""}${shown}`;
}
