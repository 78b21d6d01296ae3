import { existsSync, lstatSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { isWithin } from "../../gate/protected.js";
import type { Confinement } from "../program/confinement.js";
import { settingLine } from "../program/git-settings.js";
import { Repository, type TakenBack } from "./repository.js";

/** Where a sandbox finds what stands in for git's files. */
const INSIDE = "/run/mastbound-git";

/** Only a new list of files is taken back from an index, so one that is merely refreshed, or is split, is of no use. */
const ENV = {
  GIT_CONFIG_GLOBAL: `${INSIDE}/config`,
  GIT_CONFIG_PARAMETERS: "'core.splitIndex=false'",
  GIT_OPTIONAL_LOCKS: "0",
};

/** What a command needs in order to commit. */
export interface Git extends Required<Pick<Confinement, "standIns">> {
  readonly takeBack: () => Promise<TakenBack>;
  readonly clear: () => Promise<void>;
}

/** For the repository at the top of each workspace folder. `home` is the state folder, where the copies lie. */
export function gitFor(workspace: readonly string[], home: string): Git {
  const isRepository = (folder: string) =>
    lstatSync(join(folder, ".git"), { throwIfNoEntry: false })?.isDirectory() &&
    existsSync(join(folder, ".git/HEAD"));
  let repositories: Repository[] = [];
  let made: string | undefined;
  return {
    standIns(found) {
      const folders = workspace.filter((folder) => found.has(folder) && isRepository(folder));
      const [settings] = folders.map((folder) => found.get(folder));
      if (settings === undefined) return { mounts: [], env: {} };
      mkdirSync(join(home, "git"), { recursive: true, mode: 0o700 });
      const scratch = mkdtempSync(join(home, "git/"));
      made = scratch;
      // A name in the workspace could be made a link to anywhere, so only the sandbox may follow it.
      const isGiven = workspace.some((folder) => isWithin(folder, settings.ignored));
      const ignored = isGiven ? settings.ignored : `${INSIDE}/ignore`;
      writeFileSync(
        join(scratch, "config"),
        settings.text + settingLine({ key: "core.excludesFile", value: ignored }),
      );
      repositories = folders.map(
        (folder, at) => new Repository(join(folder, ".git"), join(scratch, String(at)), `${INSIDE}/${at}`),
      );
      const mounts = [
        { from: join(scratch, "config"), at: `${INSIDE}/config`, writable: false },
        ...(!isGiven && existsSync(settings.ignored)
          ? [{ from: settings.ignored, at: ignored, writable: false }]
          : []),
        ...repositories.flatMap(({ standIns }) => standIns),
      ];
      return { mounts, env: ENV };
    },
    async takeBack() {
      const all = await Promise.all(repositories.map((repository) => repository.takeBack()));
      return { changed: all.flatMap(({ changed }) => changed), notes: all.flatMap(({ notes }) => notes) };
    },
    async clear() {
      // The command may have closed a folder of the copy to its owner. That wastes room, and harms nothing.
      if (made !== undefined) await rm(made, { recursive: true, force: true }).catch(() => {});
    },
  };
}
