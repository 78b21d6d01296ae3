// What `classOf` must know of the disk.
import { join } from "node:path";
import { type FileClass, folded, type Named, type Surroundings } from "../gate/protected.js";
import { dataFilesIn, holdsConfig } from "../installation.js";
import { placesOf } from "./places.js";

/** Resolves these paths, and pairs each resulting real path with a file class. */
export function namedAs(kind: FileClass, paths: readonly string[], base = "/"): Named[] {
  return paths.flatMap((path) => placesOf(path, base)).map((place) => [folded(place), kind]);
}

/** The agents that a folder declares, if it has a `mastbound.yaml`. */
export const agentsIn: Surroundings["agentsIn"] = (folder) =>
  holdsConfig(folder) ? dataFilesIn(join(folder, "agents")).map(({ name }) => folded(name)) : undefined;
