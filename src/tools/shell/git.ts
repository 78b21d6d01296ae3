import { existsSync, lstatSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Confinement } from "../program/confinement.js";
import { gitSettingsIn } from "./git-settings.js";
import { Repository } from "./repository.js";

/** Where a sandbox finds what stands in for git's files. */
const INSIDE = "/run/mastbound-git";

/** What a command needs in order to commit. */
export interface Git extends Required<Pick<Confinement, "standIns" | "inUse" | "env">> {
  /** Takes back what the command did. It gives a sentence for each thing that it left out. */
  readonly takeBack: () => string[];
  readonly clear: () => Promise<void>;
}

/** Prepares the repository at the top of each workspace folder. `home` is the state folder, where the copies lie. */
export function gitFor(workspace: readonly string[], home: string): Git | undefined {
  const isRepository = (folder: string) =>
    lstatSync(join(folder, ".git"), { throwIfNoEntry: false })?.isDirectory() &&
    existsSync(join(folder, ".git/HEAD"));
  const folders = workspace.filter(isRepository);
  const settings = folders.map(gitSettingsIn);
  const [first] = settings;
  if (first === undefined) return undefined;
  mkdirSync(join(home, "git"), { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(join(home, "git/"));
  writeFileSync(join(scratch, "config"), `${first.text}[core]\nexcludesFile = ${INSIDE}/ignore\n`);
  const repositories = folders.map(
    (folder, at) => new Repository(join(folder, ".git"), join(scratch, String(at)), `${INSIDE}/${at}`),
  );
  return {
    standIns: [
      { from: join(scratch, "config"), at: `${INSIDE}/config`, writable: false },
      ...(existsSync(first.ignored)
        ? [{ from: first.ignored, at: `${INSIDE}/ignore`, writable: false }]
        : []),
      ...repositories.flatMap(({ standIns }) => standIns),
    ],
    inUse: settings.flatMap(({ inUse }) => inUse),
    env: { GIT_CONFIG_GLOBAL: `${INSIDE}/config` },
    takeBack: () => repositories.flatMap(takenBack),
    // The command may have closed a folder of the copy to its owner. That wastes room, and harms nothing.
    clear: () => rm(scratch, { recursive: true, force: true }).catch(() => {}),
  };
}

function takenBack(repository: Repository): string[] {
  try {
    return repository.takeBack();
  } catch {
    return ["what it did in .git could not be read, and was not kept"];
  }
}
