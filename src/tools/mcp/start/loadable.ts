// Reads the keys of a pin, as `Inputs` writes them, to tell whether writing a file could change what a server loads.
import { dirname, extname, resolve } from "node:path";
import type { PinnedCode } from "../../../config/lock.js";
import { folded, isWithin } from "../../../core/gate/protected.js";
import { withSlashes } from "../../../core/resolve/places.js";
import { isJavaScript, LOADABLE } from "./javascript.js";

const PYTHON_MODULE = /\.(?:pyc?|pyw|so|pyd)$/;

/** Whether a real path is pinned code, holds some, or would be found in its place. `folder` is the config's. */
export function mayLoad(code: PinnedCode, folder: string, path: string): boolean {
  const place = folded(path);
  const isLoadable = extname(place) === "" || LOADABLE.test(place);
  return Object.keys(code).some((key) => {
    const [, name = "", slash, part] = /^(.*?)(\/?)(?: \(([^()]*)\))?$/s.exec(key) ?? [];
    const pinned = folded(withSlashes(resolve(folder, name)));
    if (isWithin(place, pinned) || (isLoadable && place.split("/").includes("node_modules"))) return true;
    // `./late` may be `late.js`, `late.ts` or `late/index.js`.
    if (!isWithin(pinned, place))
      return isJavaScript(pinned) && isLoadable && stemOf(place) === stemOf(pinned);
    if (part === "names of programs") return dirname(place) === pinned;
    if (part?.includes("Python")) return extname(place) === "" || PYTHON_MODULE.test(place);
    if (part === "sources") return extname(place) === "" || isJavaScript(place) || place.endsWith(".node");
    if (slash && part !== undefined) return extname(place) === "" || place.endsWith(part.toLowerCase());
    return isLoadable || !pinned.split("/").includes("node_modules");
  });
}

function stemOf(path: string): string {
  return path.replace(/(?:\/index|\/package)?\.\w+$/, "");
}
