// What changed in a workspace while a program ran, for its marks.
import { type RawPath, statsOf, textOf } from "../../core/base/raw-paths.js";
import type { Scan } from "../scan/scan.js";
import type { Survey } from "./survey.js";
import type { Writable } from "./sweep.js";

/**
 * Returns a function that lists the files that changed, and the folders that are new at their paths. Call this once the
 * program has ended. `since` is its start, by the clock that stamps files.
 */
export function changesIn(scan: Scan, before: Survey, writable: Writable, since: number): () => string[] {
  const ended = performance.now();
  const hasChanged = (path: RawPath) => {
    const stats = statsOf(path);
    if (!stats?.isDirectory()) return stats !== undefined && stats.ctimeMs >= since;
    const earlier = before.folders.get(path);
    // An older folder that was moved into another's place brings files whose times do not show that.
    return earlier === undefined || (earlier.ino !== stats.ino && stats.birthtimeMs <= since);
  };
  return () => {
    scan.begin(before.protection.writable, ended);
    const plain = writable.plainFilesIn.flatMap(([folder, { names, notable }]) => {
      const touched = scan.statsIn(folder, names).filter(({ ctimeMs }) => ctimeMs >= since);
      const visited = new Set(touched.length > 0 ? notable.map(({ name }) => name) : []);
      return touched.flatMap(({ name }) => (visited.has(name) ? [] : `${folder}/${name}`));
    });
    return [...writable.visited.filter(hasChanged), ...plain].map(textOf);
  };
}
