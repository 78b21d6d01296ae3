// What the commands of one conversation share on disk. It lies in the state folder, which no other tool can reach.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readSync,
  realpathSync,
  statSync,
  unlinkSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import { withFile } from "../../core/base/held.js";
import { rawOf } from "../../core/base/raw-paths.js";
import type { Grant } from "../../core/gate/grant.js";
import { placesOf } from "../../core/resolve/places.js";
import { removeTree } from "../workspace/moving.js";

/** How long a conversation's folder is kept after its last command. */
const KEPT_FOR = 7 * 24 * 3_600_000;

/** The most that is read of a file that a command left. */
const LARGEST_TAKEN = 8192;

/** Returns the id under which one agent's commands in a session share a folder. */
export function commandsId(
  session: string,
  { agent, workspace }: Pick<Grant, "agent" | "workspace">,
): string {
  return JSON.stringify([session, agent, workspace]);
}

/** Returns where a conversation's folder is, if it has one. */
export function conversationPath(home: string, id: string): string {
  return join(home, "conversations", sha256(id).slice(0, 32));
}

/** Returns a conversation's folder, and makes it if need be. Making one removes those that have expired. */
export function conversationFolder(home: string, id: string): string {
  const folder = conversationPath(home, id);
  if (mkdirSync(folder, { recursive: true, mode: 0o700 }) === undefined)
    utimesSync(folder, new Date(), new Date());
  else {
    for (const other of conversationFolders(home))
      if (lastUsed(other) < Date.now() - KEPT_FOR) removeTree(rawOf(other));
  }
  return realpathSync(folder);
}

/** Lists the conversations' folders, the latest used first. */
export function conversationFolders(home: string): string[] {
  const all = join(home, "conversations");
  if (statSync(all, { throwIfNoEntry: false }) === undefined) return [];
  const real = realpathSync(all);
  return readdirSync(real)
    .map((name) => ({ folder: join(real, name), used: lastUsed(join(real, name)) }))
    .sort((one, other) => other.used - one.used)
    .map(({ folder }) => folder);
}

/** Whether a conversation's commands have a file at this path in /tmp. Links do not count: they could probe outside. */
export function isInLastingTmp(home: string, id: string, path: string): boolean {
  if (!path.startsWith("/tmp/") || !existsSync(conversationPath(home, id))) return false;
  const folder = realpathSync(conversationPath(home, id));
  return readdirSync(folder)
    .filter((name) => name.startsWith("tmp-"))
    .map((name) => join(folder, name) + path.slice("/tmp".length))
    .some((file) => placesOf(file, "/").at(-1) === file && existsSync(file) && statSync(file).isFile());
}

/** Reads and removes a small file that a command left in its home. Returns undefined for anything else. */
export function takeFromHome(folder: string, name: string): string | undefined {
  const file = join(folder, "home", name);
  try {
    const text = withFile(rawOf(file), (fd) => {
      const bytes = Buffer.alloc(LARGEST_TAKEN);
      return bytes.toString("utf8", 0, readSync(fd, bytes));
    });
    unlinkSync(file);
    return text;
  } catch {
    return undefined;
  }
}

function lastUsed(folder: string): number {
  return statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
}
