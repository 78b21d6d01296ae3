import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Machine } from "./machine.js";
import {
  type DeclaredAgent,
  declarationPaths,
  loadAgent,
  loadProject,
  type Project,
  projectFile,
} from "./project.js";
import { loginsFile } from "./secrets/logins.js";
import { secretsFile } from "./secrets/secrets.js";

/** All that a person's files say about one agent. */
export interface Policy {
  readonly project: Project;
  readonly agent: DeclaredAgent;
}

/** Returns the policy as the files stand now. It throws while they hold a mistake, so that nothing is allowed. */
export type CurrentPolicy = () => Policy;

/** Follows an agent's files, and reads them again whenever one has changed. */
export function followPolicy(configFile: string, name: string, machine: Machine): CurrentPolicy {
  const file = projectFile(configFile);
  const shared = [
    file,
    join(dirname(file), "mastbound.lock"),
    secretsFile(machine, file),
    loginsFile(machine, file),
  ];
  let files = shared;
  let loaded: { stamp: string; policy: Policy } | undefined;
  return () => {
    if (loaded?.stamp === stampOf(files)) return loaded.policy;
    files = [...shared, ...declarationPaths(dirname(file), name)];
    // Stamped before reading, so that an edit in between is read again.
    const stamps = new Map(files.map((path) => [path, stampOf([path])]));
    const project = loadProject(file, machine);
    const agent = loadAgent(project, name, machine.checked);
    files = [...shared, agent.file];
    loaded = { stamp: files.map((path) => stamps.get(path)).join(), policy: { project, agent } };
    return loaded.policy;
  };
}

function stampOf(files: readonly string[]): string {
  const stamps = files.map((file) => {
    try {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : "none";
    } catch {
      // Whatever needs the file, or its folder, says what is wrong with it.
      return "unreadable";
    }
  });
  return stamps.join();
}
