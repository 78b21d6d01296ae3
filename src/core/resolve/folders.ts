import { type Dirent, readdirSync } from "node:fs";

const MOST_ENTRIES = 20_000;

/**
 * The path of everything in a folder, at any depth, without following links. It gives up, with `undefined`,
 * on a folder that is too large or that cannot be read whole.
 */
export function entriesUnder(folder: string, most = MOST_ENTRIES): string[] | undefined {
  const paths: string[] = [];
  const unread = [folder];
  for (let next = unread.pop(); next !== undefined; next = unread.pop()) {
    const entries = entriesOf(next);
    if (entries === undefined || paths.length + entries.length > most) return undefined;
    for (const entry of entries) {
      const path = `${next.replace(/\/$/, "")}/${entry.name}`;
      paths.push(path);
      if (entry.isDirectory()) unread.push(path);
    }
  }
  return paths;
}

/** An `entriesUnder` for the folders of one call, which share its limit. */
export function entriesWithinOneLimit(): (folder: string) => string[] | undefined {
  let room = MOST_ENTRIES;
  return (folder) => {
    const entries = entriesUnder(folder, room);
    room -= entries?.length ?? room;
    return entries;
  };
}

/** Lists a folder's entries. Returns undefined if it is not a folder, or cannot be read. */
export function entriesOf(folder: string): Dirent[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return undefined;
  }
}
