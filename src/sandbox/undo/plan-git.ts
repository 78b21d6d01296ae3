// The plan for one repository: each ref by itself, and the index entry by entry.
import type { RawPath } from "../../core/base/raw-paths.js";
import type { Change } from "./changes.js";
import type { PlanPart, Restoration } from "./choice.js";
import { type Choice, choose, isRestoration, partOf } from "./choice.js";
import { type Entry, isSame } from "./entries.js";
import { indexEntries, indexWith, isConnected } from "./git.js";
import { idsIn, keptPacks, refTips } from "./git-objects.js";
import type { DiskState } from "./present.js";
import type { Store } from "./store.js";

/** Parts of a repository's state that make sense only together. */
const TOGETHER = [/^(?:logs\/)?refs\/stash$/, /^reftable\//];

/** Plans for a run's changes in a git directory. */
export function planRepository(
  store: Store,
  present: DiskState,
  repository: RawPath,
  changes: readonly Change[],
  all: boolean,
): PlanPart {
  const state = present.stateOf(repository);
  if (!state.has("HEAD")) return partOf([{ path: repository, why: "objects_gone" }]);
  const nameOf = (path: RawPath) => path.slice(repository.length + 1);
  const othersMovedRefs = changes.some(({ between, after }) => between && after?.kind === "ref");
  const choices = new Map(
    changes.map((change): [RawPath, Choice] => {
      const [name, now] = [nameOf(change.path), present.at(change)];
      if (name !== "index") return [name, choose(change, now, all)];
      return [
        name,
        chooseIndex(store, othersMovedRefs ? change : { ...change, between: undefined }, now, all),
      ];
    }),
  );
  const leave = (name: RawPath, why: "changed_since" | "objects_gone" | "not_kept") => {
    if (isRestoration(choices.get(name))) choices.set(name, { path: `${repository}/${name}`, why });
  };

  const wanted = [...choices.values()].filter(isRestoration);
  const needs = new Map(wanted.map((one) => [nameOf(one.path), neededBy(store, nameOf(one.path), one)]));
  const lacks = (tips: readonly string[], packs: readonly Buffer[]) =>
    tips.length > 0 && isConnected(store.home, repository, { tips, kept: refTips(state), packs }) === false;
  const isLacking = lacks([...needs.values()].flat(), []);
  const packs = isLacking ? keptPacks(store, repository) : [];
  for (const [name, tips] of isLacking ? needs : []) if (lacks(tips, packs)) leave(name, "objects_gone");
  for (const { path, now, target } of wanted)
    if (now?.kind === "omitted" || target?.kind === "omitted") leave(nameOf(path), "not_kept");

  for (const group of TOGETHER) {
    const names = [...choices.keys()].filter((name) => group.test(name));
    const [stays] = partOf(names.flatMap((name) => choices.get(name) ?? [])).untouched;
    for (const name of stays ? names : [])
      leave(name, stays?.why === "changed_since" ? stays.why : "objects_gone");
  }
  // A person who has since checked out a branch that the run made must not be left on none.
  const head = state.get("HEAD");
  const branch =
    head?.kind === "ref" && !isRestoration(choices.get("HEAD")) ? head.value.replace(/^ref: /, "") : "";
  const ofBranch = choices.get(branch);
  const wasUnborn = ![...state.keys()].some((name) => name !== branch && name.startsWith("refs/heads/"));
  if (isRestoration(ofBranch) && ofBranch.target === undefined && !wasUnborn) leave(branch, "changed_since");
  return { ...partOf([...choices.values()]), lacking: isLacking ? [repository] : [] };
}

function neededBy(store: Store, name: RawPath, { now, target }: Restoration): string[] {
  const held = new Set(idsIn(store, name, now));
  return idsIn(store, name, target).filter((id) => !held.has(id));
}

/**
 * Decides the index by comparing entries, since its bytes change whenever git looks at files. Without git, by
 * bytes.
 */
function chooseIndex(store: Store, change: Change, now: Entry | undefined, all: boolean): Choice {
  const target = ((all ? undefined : change.between) ?? change.first).entry;
  const entriesOf = (entry: Entry | undefined) =>
    entry?.kind === "file"
      ? indexEntries(store.home, store.content(entry.digest))
      : entry
        ? undefined
        : new Map<RawPath, string>();
  const [was, left, is] = [target, change.after, now].map(entriesOf);
  if (!was || !left || !is) return choose(change, now, all);
  const differ = (a: typeof was, b: typeof was) =>
    [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path));
  const changed = differ(was, left);
  if (changed.length === 0) return "unchanged";
  const back = changed.filter(
    (path) => is.get(path) !== was.get(path) && (all || is.get(path) === left.get(path)),
  );
  const { path, repository } = change;
  if (back.length === 0)
    return changed.every((one) => is.get(one) === was.get(one)) ? "already" : { path, why: "changed_since" };
  const whole = { path, repository, now, target, caution: change.unsure ? ("unsure" as const) : undefined };
  if (isSame(now, change.after) || differ(was, is).length === back.length || now?.kind !== "file")
    return whole;
  const merged = indexWith(
    store.home,
    store.content(now.digest),
    new Map(back.map((one) => [one, was.get(one) ?? ""])),
  );
  if (merged === undefined) return { path, why: "changed_since" };
  const digest = store.keep(merged);
  store.commit();
  return { ...whole, target: { ...now, size: merged.length, digest, stamp: undefined } };
}
