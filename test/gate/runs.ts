import fc from "fast-check";
import { advance, decide } from "../../src/core/gate/decide.js";
import { returnedBy } from "../../src/core/grants/permit-origins.js";
import { gateIn, STARTED } from "../support/gate.js";
import { project } from "../support/project.js";
import { worlds } from "./world.js";

/** Plays random runs through the real gate. `check` gets each world, and every moment of its run. The first `watched` calls are watched. */
export function forEveryRun(numRuns, check, watched = 0) {
  const folders = project({ "out/old": "", diary: "" });
  const property = fc.property(worlds, (world) => {
    const gate = gateIn(folders, world.labels);
    check(world, momentsOf(world, gate, watched), gate);
  });
  fc.assert(property, { seed: 20261231, numRuns, endOnFailure: true });
}

function momentsOf({ declaration, goal, facts, task, earned, steps }, gate, watched) {
  const grants = [{ ...gate.grantOf(declaration), watch_until: watched }];
  let next = { ...STARTED, goal, facts, task, earned };
  return steps.map((given, at) => {
    const step = { ...given, watching: at < watched };
    const { kind, name, args, host, unpinned, ref, pages, inherited, stopped, newPackages } = step;
    const resolve = (bounds) => ({
      ...gate.resolve(bounds, { kind, name, args }, { host, unpinned, isUnconfined: step.unconfined }),
      ref,
      pages,
      inherited,
      stopped,
      at,
      newPackages,
      tripped: step.shield === "tripped",
    });
    const call = resolve(grants);
    const state = {
      ...next,
      paused: step.shield === "paused",
      spent: { ...next.spent, duration: next.spent.duration + step.takes },
    };
    const decision = decide(grants, state, call);
    let last = decision;
    next = advance(state, decision);
    if (decision.verdict === "ask" && step.approved) {
      last = decide(grants, next, call, shownBy(decision));
      next = advance(next, last);
    }
    if (last.verdict === "allow") next = remember(next, returnedBy(grants, name, step.result));
    return { step, grants, state, call, resolve, decision, next };
  });
}

/** What the card for an ask shows. */
export function shownBy({ codes, carries }) {
  return { codes, private: carries };
}

function remember(state, fields) {
  const grown = Object.entries(fields).map(([field, values]) => [
    field,
    [...(state.returned[field] ?? []), ...values],
  ]);
  return { ...state, returned: { ...state.returned, ...Object.fromEntries(grown) } };
}

/** Counts what the random cases reached, so that a property cannot pass by never applying. */
export function tally() {
  const counts = {};
  return {
    count: (...names) => {
      for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
    },
    rarerThan: (least, names) => names.filter((name) => (counts[name] ?? 0) < least),
  };
}
