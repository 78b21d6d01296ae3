import { AUTONOMIES, type Autonomy, COVERED_BY } from "../gate/grant.js";
import type { Effect } from "../gate/label.js";

/** The least autonomy that covers all of these effects. */
export function autonomyFor(effects: readonly Effect[]): Autonomy {
  return (
    AUTONOMIES.find((level) => effects.every((effect) => COVERED_BY[level].includes(effect))) ?? "publish"
  );
}
