// Decides whether a path may be changed. Editors, MCP tools and the sandbox all ask `classOf`.
import { withoutInvisible } from "../fence/invisible.js";
import { normalized } from "../fence/normalized.js";
import { caseless } from "./fields.js";
import { own } from "./json.js";
import {
  CLIENT_NOTES,
  CLIENT_SETTINGS,
  GENERATED,
  HOOK_MANAGERS,
  INERT,
  MIXED,
  POLICY_FILES,
  SET_ASIDE,
} from "./settings-names.js";

/**
 * File classes, from least to most protected. Changing `settings` needs approval once a session has read
 * untrusted text, and changing `client_settings` always does. No tool may change what is `protected`.
 */
const FILE_CLASSES = ["ordinary", "settings", "client_settings", "protected"] as const;

/** One of `FILE_CLASSES`. */
export type FileClass = (typeof FILE_CLASSES)[number];

/** The file classes that may be changed with a person's approval. */
export type SettingsClass = Exclude<FileClass, "ordinary" | "protected">;

/** A real, folded path with a fixed class. The class also applies to everything below it and each folder above it. */
export type Named = readonly [place: string, kind: FileClass];

/** As the last part of a `Named` path, this matches any file that would be loaded as a declaration. */
export const ANY_DECLARATION = "*.yaml";

const DATA_FILE = /^([^.]+)\.(?:ya?ml|json)$/s;

/** The facts about the disk that are needed to classify a path. */
export interface Surroundings {
  /** Real folders. A hidden name in a workspace's own path does not make its contents settings. */
  readonly workspace: readonly string[];
  /** What this installation runs on, what git's config names, and where links under guarded names lead. */
  readonly named: readonly Named[];
  /** The agents that a folder declares, by folded name, if it has a `mastbound.yaml`. */
  readonly agentsIn: (folder: string) => readonly string[] | undefined;
}

/** Whether `path` is `folder` or lies in it. `/help` does not cover `/helpdesk`. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/**
 * Normalizes a path as the most lenient file system would: ignoring case, accent forms, NTFS streams and
 * trailing dots.
 */
export function folded(path: string): string {
  return caseless(normalized(withoutInvisible(path), "NFKC"))
    .split("/")
    .map((part) => part.replace(/(?<=.):.+/s, "").replace(/(?<![. ])[. ]+$/, ""))
    .join("/");
}

/** Returns the most protected of these classes. */
export function strictest(classes: readonly FileClass[]): FileClass {
  return FILE_CLASSES.findLast((kind) => classes.includes(kind)) ?? "ordinary";
}

/**
 * The class of what is at a real, absolute path. A folder on the way to a guarded name has that name's class: one
 * that was filled elsewhere could otherwise be moved into place.
 */
export function classOf(path: string, { workspace, named, agentsIn }: Surroundings): FileClass {
  const parts = path.split("/");
  const names = parts.map(folded);
  const place = names.join("/");
  const roots = workspace.filter((folder) => isWithin(folder, path));
  const top = Math.max(0, ...roots.map((folder) => folder.replace(/\/$/, "").split("/").length));
  // Names inside a generated folder do not count. `.git` counts anywhere, since an index can point git to it.
  const generated = names.findIndex((name, at) => at >= top && roots.length > 0 && GENERATED.test(name));
  const end = generated === -1 ? names.length : generated;
  const isPolicy = (name: string, at: number) =>
    POLICY_FILES.includes(name) ||
    isBesideConfig(names.slice(at), () => agentsIn(parts.slice(0, at).join("/") || "/"));
  return strictest([
    ...named.filter(([other]) => covers(other, place)).map(([, kind]) => kind),
    names.slice(0, end).some(isPolicy) ? "protected" : "ordinary",
    names.includes(".git") ? "client_settings" : "ordinary",
    classByName(names, top, end),
  ]);
}

/** Whether a folder's entries must be judged one by one, whatever its own class. */
export function isMixed(name: string): boolean {
  return own(MIXED, folded(name)) !== undefined;
}

/** Whether a folder of this name holds dependencies, a cache or build output. */
export function isGenerated(name: string): boolean {
  return GENERATED.test(/^[\w.-]*\w$/.test(name) ? name.toLowerCase() : folded(name));
}

function covers(named: string, place: string): boolean {
  if (isWithin(named, place) || isWithin(place, named)) return true;
  const folder = named.endsWith(`/${ANY_DECLARATION}`) ? named.slice(0, -ANY_DECLARATION.length) : undefined;
  return (
    folder !== undefined &&
    place.startsWith(folder) &&
    DATA_FILE.test(place.slice(folder.length).replace(/\/.*/s, ""))
  );
}

/** Whether a path, from some folder down, is a file that Mastbound would load there, or the folder of such files. */
function isBesideConfig(
  [folder, file]: readonly string[],
  agents: () => readonly string[] | undefined,
): boolean {
  if (folder !== "agents" && folder !== "evals" && folder !== "playbooks") return false;
  const declared = agents();
  if (declared === undefined || file === undefined) return declared !== undefined;
  const name = DATA_FILE.exec(file)?.[1];
  if (name === undefined) return false;
  return folder === "agents" || (folder === "evals" ? declared.includes(name) : /^agent[-_]./s.test(name));
}

function classByName(names: readonly string[], top: number, end: number): FileClass {
  // With a file of this name any folder can be a repository, whose config git obeys.
  const isInDependency = end < names.length && !SET_ASIDE.test(names[end] ?? "");
  if (!isInDependency && names.at(-1) === "head") return "client_settings";
  const classes: FileClass[] = [];
  for (let at = 0; at < end; at++) {
    const name = names[at] ?? "";
    if (name.startsWith(".") && CLIENT_NOTES.test(names.slice(at).join("/"))) continue;
    if (CLIENT_SETTINGS.some((entry) => entry.every((step, depth) => (names[at + depth] ?? step) === step)))
      classes.push("client_settings");
    const isExcepted = INERT.test(name) || own(MIXED, name)?.test(names[at + 1] ?? "");
    if (at >= top && (HOOK_MANAGERS.test(name) || (name.startsWith(".") && !isExcepted)))
      classes.push("settings");
  }
  return strictest(classes);
}
