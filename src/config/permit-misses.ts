import type { Miss } from "../core/gate/permits/permits.js";

/** A miss in plain words. `number` counts the declaration's permits from 1. */
export function describeMiss(miss: Miss & { readonly number?: number }): string {
  const permit = miss.number ? `permit ${miss.number}` : "an earlier answer or permit";
  switch (miss.why) {
    case "not_met":
      if (miss.fact)
        return `${permit}: the argument ${miss.arg} is tested against the fact ${miss.fact}, and this run has no usable one`;
      return `${permit}: the argument ${miss.arg} does not meet its condition`;
    case "not_named":
      return `${permit}: it does not name the argument ${miss.arg}`;
    case "not_sent":
      return `${permit}: the argument ${miss.arg} was left out`;
    case "used_up":
      return `${permit}: its times are used up for this session`;
    case "may_not_carry":
      return `${permit}: it may not carry ${miss.sources.join(", ")}`;
  }
}
