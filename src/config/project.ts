import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { MastboundError } from "../core/base/errors.js";
import { normalHost } from "../core/base/host-names.js";
import { foldersAbove } from "../core/base/raw-paths.js";
import type { Secrets } from "../core/chain/redaction.js";
import { OPEN_WEB } from "../core/gate/grant.js";
import type { Label } from "../core/gate/label.js";
import type { Setting } from "../core/grants/agent.js";
import { dataFilesIn } from "../core/installation.js";
import { placesOf } from "../core/resolve/places.js";
import { homeOf } from "../core/resolve/tools.js";
import { type Agent, agentFrom } from "./agent.js";
import { namedEntry } from "./catalog.js";
import { withEnclosures } from "./confined.js";
import { projectInUse } from "./in-use.js";
import { type Integration, integrationFrom } from "./integration.js";
import { type Lock, readLock } from "./lock.js";
import type { Machine } from "./machine.js";
import { loginsFile, readLogins } from "./secrets/logins.js";
import {
  type PlainWords,
  plainWordsOf,
  sourceWithWordsRestored,
  withWordsRestored,
} from "./secrets/plain-words.js";
import { secretsOf } from "./secrets/secret-values.js";
import { type Variables, variablesOf } from "./secrets/secrets.js";
import { isTextSetting, type Settings, settingsSchema } from "./settings.js";
import { type Checked, mistake, parseWith, readSource, type Source } from "./source.js";
import { dataFilesNamed } from "./text.js";
import { checkUnprefixed } from "./unprefixed.js";

/** A loaded project: `mastbound.yaml` with its lock file, integrations and secrets. */
export interface Project extends Setting {
  /** The config file, in its real folder. Sessions and secrets belong to this path. */
  readonly file: string;
  readonly lockFile: string;
  /** The state folder. */
  readonly home: string;
  readonly settings: Settings;
  readonly source: Source;
  readonly integrations: ReadonlyMap<string, Integration>;
  readonly lock: Lock;
  /** The real folder of the live pages. */
  readonly pages?: string;
  readonly variables: Variables;
  readonly secrets: Secrets;
  readonly words: PlainWords;
  /** The files that it runs on, as the disk is now. */
  readonly inUse: () => readonly string[];
}

/** An agent whose declaration is a file. */
export interface DeclaredAgent extends Agent {
  readonly file: string;
}

/** The path by which a project is known, whichever links led to its folder. The file need not exist. */
export function projectFile(configFile: string): string {
  const folder = dirname(resolve(configFile));
  return join(existsSync(folder) ? realpathSync.native(folder) : folder, basename(configFile));
}

/** Throws if there is no such config, with the fix that suits whoever needed it. */
export function requireConfig(configFile: string, hint?: string): void {
  if (existsSync(configFile)) return;
  const file = projectFile(configFile);
  const message = `there is no ${basename(file)} in ${dirname(file)}`;
  throw new MastboundError("not_found", message, hint ?? missingConfigHint(file, "mastbound init"));
}

/** The fix for a missing config: the project in a folder above, or else the command that makes one. */
export function missingConfigHint(configFile: string, init: string): string {
  const file = projectFile(configFile);
  const above = foldersAbove(dirname(file)).find((folder) => existsSync(join(folder, basename(file))));
  return above
    ? `There is one in ${above}. Run this command there, or name the file with --config.`
    : `Run \`${init}\` there, or name the file with --config.`;
}

/** Reads and checks a project's config and lock file. With `edited`, the config as it would be after an edit. */
export function loadProject(configFile: string, machine: Machine, edited?: Source): Project {
  const file = projectFile(configFile);
  requireConfig(file);
  return projectFrom(
    edited ?? readSource(file, machine.checked, isTextSetting),
    file,
    dirname(file),
    machine,
  );
}

/** Checks a project's settings, wherever they were written. Paths in them are read against `folder`. */
export function projectFrom(source: Source, file: string, folder: string, machine: Machine): Project {
  const stated = parseWith(settingsSchema, source);
  const variables = variablesOf(machine, file);
  const words = plainWordsOf(stated, variables);
  const settings = { ...stated, labels: withWordsRestored(stated.labels, words) };
  const logins = loginsFile(machine, file);
  const integrations = new Map<string, Integration>();
  for (const [name, written] of Object.entries(settings.integrations)) {
    const fail = (key: string, cause: string, fix: string) =>
      mistake(source, ["integrations", name, key], cause, fix);
    integrations.set(
      name,
      integrationFrom(name, written, { folder, variables, logins, fail, checked: machine.checked }),
    );
  }
  const { reviewer } = settings.agent;
  if (reviewer !== undefined && !Object.hasOwn(settings.routes, reviewer))
    throw mistake(source, ["agent", "reviewer"], "is not a route", "Name one of those under `routes:`.");
  const lockFile = join(folder, "mastbound.lock");
  const lock = withWordsRestored(readLock(lockFile), words);
  checkUnprefixed(settings, lock, source);
  const project: Project = {
    file,
    folder,
    lockFile,
    home: machine.home,
    settings,
    source,
    integrations,
    variables,
    workspace: settings.workspace.flatMap((path) => placesOf(path, folder)),
    labels: labelsOf(settings, [...integrations.values(), ...functionGroups(settings, source, machine)]),
    pages: settings.pages && placesOf(settings.pages.root, folder).at(-1),
    lock,
    words,
    secrets: secretsOf(settings, variables, readLogins(logins)),
    inUse: () => projectInUse(project),
  };
  checkToolHosts(project);
  return withEnclosures(project, machine.home);
}

/** The names of the agents that a project declares. */
export function agentNames({ folder }: Project): string[] {
  return [...new Set(dataFilesIn(join(folder, "agents")).map(({ name }) => name))].sort();
}

/** Lists every file that could be this agent's declaration. */
export function declarationPaths(folder: string, name: string): string[] {
  return dataFilesNamed(join(folder, "agents"), name);
}

/** Reads and checks one agent's declaration. */
export function loadAgent(project: Project, name: string, checked?: Checked): DeclaredAgent {
  const [file, twin] = declarationPaths(project.folder, name);
  if (file === undefined) {
    const names = agentNames(project);
    const hint =
      names.length > 0 ? `The agents are ${names.join(", ")}.` : "Run `mastbound init`, or write one.";
    throw new MastboundError(
      "not_found",
      `there is no agent ${name} in ${join(project.folder, "agents")}`,
      hint,
    );
  }
  if (twin !== undefined)
    throw new MastboundError("bad_config", `${file} and ${twin} declare one agent`, "Remove one.");
  const agent = agentFrom(sourceWithWordsRestored(readSource(file, checked), project.words), project);
  if (agent.declaration.name.toLowerCase() !== name.toLowerCase()) {
    throw mistake(
      agent.source,
      ["name"],
      "is not the file's name",
      `Write name: ${name}, or rename the file.`,
    );
  }
  checkRetention(agent);
  return { ...agent, grant: { ...agent.grant, agent: name }, file };
}

/** Throws if an agent has memories, and does not say how long they are kept. */
export function checkRetention(agent: Agent): void {
  const { capabilities, memory } = agent.declaration;
  const remembers = capabilities.findIndex((held) => held === "remember" || held === "recall");
  if (remembers !== -1 && memory === undefined) {
    const fix = "Say how long memories are kept, such as memory: { retention: 30d }.";
    throw mistake(agent.source, ["capabilities", remembers], "needs a retention time", fix);
  }
}

/** Throws if a label says that a remote server's tool stays on this machine, or goes to a host that is not the URL's. */
function checkToolHosts(project: Project): void {
  for (const [tool, { host }] of project.labels) {
    const integration = host === undefined ? undefined : homeOf(project, tool)?.integration;
    if (integration === undefined || integration.runsHere || host === OPEN_WEB) continue;
    const { launch } = integration;
    if (!("url" in launch) || host === normalHost(new URL(launch.url).hostname)) continue;
    const fix = "Remove it, or write open_web: every call goes to the server's URL.";
    throw mistake(project.source, ["labels", tool, "host"], "is not the host of its server's URL", fix);
  }
}

function functionGroups(
  { functions, integrations }: Settings,
  source: Source,
  { checked }: Machine,
): Pick<Integration, "name" | "catalog">[] {
  return Object.entries(functions).map(([name, written]) => {
    if (Object.hasOwn(integrations, name))
      throw mistake(source, ["functions", name], "is also an integration", "Rename one.");
    const fail = (cause: string, fix: string) => mistake(source, ["functions", name, "catalog"], cause, fix);
    return { name, catalog: namedEntry(written.catalog, fail, checked) };
  });
}

function labelsOf(
  settings: Settings,
  groups: readonly Pick<Integration, "name" | "catalog">[],
): Map<string, Label> {
  const labels = new Map<string, Label>();
  for (const { name, catalog } of groups) {
    for (const [tool, label] of Object.entries(catalog?.labels ?? {})) labels.set(`${name}.${tool}`, label);
  }
  for (const [tool, label] of Object.entries(settings.labels)) labels.set(tool, label);
  return labels;
}
