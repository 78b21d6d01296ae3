import { basename, dirname, join } from "node:path";
import { type RawPath, textOf } from "../base/raw-paths.js";
import { holdsConfig } from "../config/project.js";
import { isProtected } from "../gate/protected.js";

/** Tells which paths of a project's workspace are settings, and which are Mastbound's own. */
export function fileClassesIn(
  _workspace: readonly string[],
  folder: string,
): (path: RawPath) => "ordinary" | "settings" | "protected" {
  return (raw) => {
    const path = textOf(raw);
    if (/^mastbound\.(?:ya?ml|lock)$/.test(basename(path)) || dirname(path) === join(folder, "agents"))
      return "protected";
    return isProtected(path, { inUse: [], holdsConfig }) ? "settings" : "ordinary";
  };
}
