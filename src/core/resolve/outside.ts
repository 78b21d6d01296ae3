// What the gate needs to know of a file outside the workspace.
import { homedir } from "node:os";
import type { LocalFile } from "../gate/call.js";
import { folded, isWithin } from "../gate/protected.js";
import { placesOf } from "./places.js";

/** The real folders in which a hooked client keeps files for its model: plans, memory, and the output of its tools. */
export interface ClientFolders extends Readonly<Record<"reads" | "changes", readonly string[]>> {
  /** Whether the client's confined commands have a file of their own at this path. */
  readonly isShadowed: (path: string) => boolean;
}

/** Says whether a file is a client's own, or a hidden one of the home folder. `spelled` is its path before links. */
export function outsideFacts(
  places: readonly string[],
  spelled: readonly string[],
  clients: ClientFolders | undefined,
): Pick<LocalFile, "client" | "home"> {
  if (clients && spelled.some(clients.isShadowed)) return { client: "shadowed" };
  // A hidden name there could be a setting, as in any other folder. With a `HEAD`, any folder can be a repository.
  const isNoteIn = (folder: string, place: string) =>
    isWithin(folder, place) && !isHiddenIn(folder, place) && !folded(place).endsWith("/head");
  const allLieIn = (folders: readonly string[]) =>
    places.every((place) => folders.some((folder) => isNoteIn(folder, place)));
  if (clients && allLieIn(clients.changes)) return { client: "changes" };
  const homes = [homedir(), ...placesOf(homedir(), "/")].map(folded);
  const paths = [...places, ...spelled].map(folded);
  const some = (test: (home: string, path: string) => boolean) =>
    homes.some((home) => paths.some((path) => test(home, path)));
  // macOS hides this folder, and keeps there what other systems keep under a dot.
  const isHidden = some((home, path) => isHiddenIn(home, path) || isWithin(`${home}/library`, path));
  const home = isHidden ? "hidden" : some((home, path) => isWithin(path, home)) ? "holds" : undefined;
  return {
    ...(clients && allLieIn([...clients.reads, ...clients.changes]) && { client: "reads" }),
    ...(home && { home }),
  };
}

function isHiddenIn(folder: string, path: string): boolean {
  return isWithin(folder, path) && /(?:^|\/)\./.test(path.slice(folder.length));
}
