import { withoutInvisible } from "../fence/invisible.js";
import { normalized } from "../fence/normalized.js";
import { caseless } from "./fields.js";

/**
 * Files that decide what an agent may do, or that run as code outside the gate, wherever they stand.
 * Everything under an entry is protected, and so is each folder on the way to it: a folder that was
 * filled elsewhere could otherwise be moved into place.
 */
const ANYWHERE = [
  "mastbound.yaml",
  "mastbound.yml",
  "mastbound.lock",
  "mcp.json",
  ".mcp.json",
  "mcp_config.json",
  "claude_desktop_config.json",
  ".claude.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".claude/hooks",
  ".claude/agents",
  ".claude/plugins",
  ".claude/commands",
  ".claude/skills",
  "managed-settings.json",
  "managed-mcp.json",
  ".cursor/hooks.json",
  ".cursor/hooks",
  ".cursor/cli.json",
  ".vscode/settings.json",
  ".vscode/tasks.json",
  ".github/hooks",
  ".codex",
  ".gemini",
  ".git",
  ".gitconfig",
  ".githooks",
  ".husky",
  ".config/git",
].map((entry) => entry.split("/"));

/** What is protected beside any `mastbound.yaml`. */
const BESIDE_A_CONFIG = ["agents", "evals", "playbooks", "playbooks.yaml"];

/** What is known of the disk around a path. */
export interface Surroundings {
  /** The real paths, folded, of the files and folders that this installation runs on. */
  readonly inUse: readonly string[];
  readonly holdsConfig: (folder: string) => boolean;
}

/** Whether `path` is `folder` or lies in it. `/help` does not cover `/helpdesk`. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** A path as the most forgiving file system would match it: without case, accents' form, streams or trailing dots. */
export function folded(path: string): string {
  return caseless(normalized(withoutInvisible(path), "NFKC"))
    .split("/")
    .map((part) => part.replace(/(?<=.):.+/s, "").replace(/(?<![. ])[. ]+$/, ""))
    .join("/");
}

/** The protected names that may stand in a folder, from the folder down. */
export function protectedNamesIn(
  folder: string,
  { holdsConfig }: Pick<Surroundings, "holdsConfig">,
): string[] {
  const anywhere = [...ANYWHERE.map((entry) => entry.join("/")), ".git/hooks"];
  return holdsConfig(folder) ? [...anywhere, ...BESIDE_A_CONFIG] : anywhere;
}

/** Whether no tool may change what is at this real, absolute path. */
export function isProtected(path: string, { inUse, holdsConfig }: Surroundings): boolean {
  const name = folded(path);
  if (inUse.some((used) => isWithin(used, name) || isWithin(name, used))) return true;
  const parts = path.split("/");
  const names = parts.map(folded);
  // With a file of this name any folder can be a repository, whose config git obeys.
  if (names.at(-1) === folded("HEAD")) return true;
  return names.some(
    (part, at) =>
      ANYWHERE.some((entry) => entry.every((step, depth) => (names[at + depth] ?? step) === step)) ||
      (BESIDE_A_CONFIG.includes(part) && holdsConfig(parts.slice(0, at).join("/") || "/")),
  );
}
