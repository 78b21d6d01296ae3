import { execFileSync } from "node:child_process";
import { lacks } from "./programs.js";

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;

export const lacksSandbox = () => lacks("bwrap");

/** Who runs a confined program: root, where the tests are root's, and an ordinary user. */
export const USERS = [
  { name: "root", skip: !isRoot, ids: {} },
  { name: "an ordinary user", skip: false, ids: isRoot ? { uid: NOBODY, gid: NOBODY } : {} },
];

/** Gives a folder, with all in it, to one of `USERS`. */
export function handTo({ ids }, folder) {
  if (ids.uid !== undefined) execFileSync("chown", ["-hR", `${ids.uid}:${ids.gid}`, folder]);
}
