// Punctuation that belongs to the sentence around a token, and not to the token.
const OPENS = /["'`([{<“‘«„¿¡\p{Sc}]/u;
const CLOSES = /["'`)\]}>”’».,;:!?。、，]/u;

/**
 * Whether a value stands in the goal as whole tokens. A token runs from space to space, so neither
 * `bob@acme.example` in `jimbob@acme.example` nor `10` in `10.50` does.
 */
export function standsInGoal(value: string, goal: string): boolean {
  if (!/[\p{L}\p{N}]/u.test(value) || value !== value.trim()) return false;
  for (let at = goal.indexOf(value); at !== -1; at = goal.indexOf(value, at + 1)) {
    if (reachesSpace(goal, at - 1, -1, OPENS) && reachesSpace(goal, at + value.length, 1, CLOSES))
      return true;
  }
  return false;
}

function reachesSpace(goal: string, from: number, step: 1 | -1, passable: RegExp): boolean {
  let at = from;
  while (passable.test(goal.charAt(at))) at += step;
  return /^\s?$/.test(goal.charAt(at));
}
