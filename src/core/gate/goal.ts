// Punctuation that belongs to the sentence around a token, and not to the token.
const OPENS = /["'`([{<“‘«„¿¡]/u;
const OPENS_AN_AMOUNT = new RegExp(`${OPENS.source}|\\p{Sc}`, "u");
const CLOSES = /["'`)\]}>”’».,;:!?。、，]/u;

/** Nobody types a longer value, and looking for one in a repetitive goal takes quadratic time. */
const LONGEST_VALUE = 2048;

/**
 * Whether a value appears in the goal as whole tokens. A token runs from space to space, so
 * `bob@acme.example` does not appear in `jimbob@acme.example`, nor `10` in `10.50`.
 */
export function standsInGoal(value: string, goal: string): boolean {
  if (value.length > LONGEST_VALUE || !/[\p{L}\p{N}]/u.test(value) || value !== value.trim()) return false;
  const opens = /^\d/.test(value) ? OPENS_AN_AMOUNT : OPENS;
  for (let at = goal.indexOf(value); at !== -1; at = goal.indexOf(value, at + 1)) {
    if (reachesSpace(goal, at - 1, -1, opens) && reachesSpace(goal, at + value.length, 1, CLOSES))
      return true;
  }
  return false;
}

function reachesSpace(goal: string, from: number, step: 1 | -1, passable: RegExp): boolean {
  let at = from;
  while (passable.test(goal.charAt(at))) at += step;
  return /^\s?$/.test(goal.charAt(at));
}
