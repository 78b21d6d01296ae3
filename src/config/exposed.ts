// Finds the paths that an agent can write without approval, and builds search paths that exclude them.
import { homedir } from "node:os";
import { delimiter, isAbsolute } from "node:path";
import { isWithin } from "../core/gate/protected.js";
import { linksOnTheWay, placesOf, withSlashes } from "../core/resolve/places.js";
import { CERTIFICATE_VARIABLES, NETWORK_VARIABLES } from "./network-variables.js";

/** Whether this exact place lies in the workspace. A home folder's hidden folders are settings, and so do not count. */
export function isExposedPlace(workspace: readonly string[], given: string): boolean {
  const place = withSlashes(given);
  const home = withSlashes(homedir());
  const isHidden = place.startsWith(`${home}/.`);
  return workspace.some((folder) => isWithin(folder, place) && !(isHidden && isWithin(folder, home)));
}

/** Whether an agent could change what an absolute path leads to, itself or by a link on the way. */
export function isExposed(workspace: readonly string[], path: string): boolean {
  return [...placesOf(path, "/"), ...linksOnTheWay(path)].some((place) => isExposedPlace(workspace, place));
}

/** Whether a folder lies in the workspace, or holds some of it. */
export function holdsWorkspace(workspace: readonly string[], folder: string): boolean {
  return isExposed(workspace, folder) || workspace.some((inner) => isWithin(folder, inner));
}

/** A `PATH` without its folders in the workspace, and without those that depend on the working folder. */
export function outsidePath(workspace: readonly string[], path = ""): string {
  const kept = path.split(delimiter).filter((folder) => isAbsolute(folder) && !isExposed(workspace, folder));
  // An empty PATH stands for the working folder.
  return kept.join(delimiter) || "/usr/bin:/bin";
}

/** The variables by which a runtime, or the system's loader, is told to load more code. */
export const LOADER_VARIABLES = [
  "NODE_OPTIONS",
  "NODE_PATH",
  "OPENSSL_CONF",
  "LD_PRELOAD",
  "LD_AUDIT",
  "LD_LIBRARY_PATH",
  "DYLD_INSERT_LIBRARIES",
];

/** How to start one of the machine's own programs, so that it finds nothing in the workspace. */
export function outsideOptions(workspace: readonly string[], env: NodeJS.ProcessEnv = process.env) {
  const leadsInside = (value = "") =>
    value.split(/[\s=:;"']+/).some((word) => isAbsolute(word) && isExposed(workspace, word));
  const kept = Object.entries(env).filter(
    ([name, value]) =>
      !/^path$/i.test(name) && (name === "HOME" || !(LOADER_VARIABLES.includes(name) || leadsInside(value))),
  );
  return { cwd: "/", env: { ...Object.fromEntries(kept), PATH: outsidePath(workspace, env.PATH) } };
}

/** This process's proxy, certificates and mirrors, without a file that an agent could have written. */
export function networkVariables(workspace: readonly string[]): Record<string, string> {
  const outside: NodeJS.ProcessEnv = outsideOptions(workspace).env;
  return Object.fromEntries(
    NETWORK_VARIABLES.flatMap((name) => {
      const value = outside[name];
      return value && (isAbsolute(value) || !CERTIFICATE_VARIABLES.includes(name)) ? [[name, value]] : [];
    }),
  );
}
