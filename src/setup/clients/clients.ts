import { basename, dirname, join, resolve } from "node:path";
import { type KeyPath, valueAt } from "../../editing/syntax.js";

/** The apps whose MCP settings Mastbound can read and repoint. */
export const CLIENTS = ["Claude Code", "Claude Desktop", "Cursor", "VS Code", "Codex", "Gemini CLI"] as const;

/** One of `CLIENTS`. */
export type Client = (typeof CLIENTS)[number];

/** Where a command was run. */
export interface Shell {
  readonly cwd: string;
  readonly home: string;
  readonly platform: NodeJS.Platform;
  readonly env: Readonly<Record<string, string | undefined>>;
}

/** One list of servers in a client's settings. A file can hold several. */
export interface Section {
  readonly client: Client;
  readonly file: string;
  readonly path: KeyPath;
  /** The folder whose settings these are. A person's own settings, used in every folder, have none. */
  readonly project?: string;
}

/** Every place where a client keeps the servers that it would use in this folder. */
export function knownSections(shell: Shell): Section[] {
  const { cwd, home, env } = shell;
  const own = (client: Client, ...file: string[]) => sectionOf(client, join(...file));
  const here = (client: Client, ...file: string[]) => ({ ...own(client, cwd, ...file), project: cwd });
  const personal = [
    own("Claude Code", claudeStateFile(shell)),
    own("Claude Desktop", appData(shell), "Claude", "claude_desktop_config.json"),
    own("Cursor", home, ".cursor", "mcp.json"),
    own("VS Code", appData(shell), "Code", "User", "mcp.json"),
    own("Codex", env.CODEX_HOME || join(home, ".codex"), "config.toml"),
    own("Gemini CLI", home, ".gemini", "settings.json"),
  ];
  const project = [
    here("Claude Code", ".mcp.json"),
    here("Cursor", ".cursor", "mcp.json"),
    here("VS Code", ".vscode", "mcp.json"),
    here("Codex", ".codex", "config.toml"),
    here("Gemini CLI", ".gemini", "settings.json"),
  ].filter(({ file }) => !personal.some((section) => section.file === file));
  return [...project, projectSection(claudeStateFile(shell), cwd), ...personal];
}

/** The sections of a file that a person named. Its client is told from its place, then from its shape. */
export function sectionsIn(file: string, settings: unknown, shell: Shell): Section[] {
  const known = knownSections(shell).filter((section) => section.file === file);
  if (known.length > 0) return known;
  const folder = dirname(file);
  const client = clientOf(file, settings);
  const project = /^\.(cursor|vscode|codex|gemini)$/.test(basename(folder)) ? resolve(folder, "..") : folder;
  if (valueAt(settings, ["projects"]) !== undefined && client === "Claude Code") {
    return [projectSection(file, shell.cwd), sectionOf(client, file)];
  }
  if (valueAt(settings, ["mcp", "servers"]) !== undefined) {
    return [{ client: "VS Code", file, path: ["mcp", "servers"], project }];
  }
  return [{ ...sectionOf(client, file), project }];
}

/** Where Claude Code keeps a person's servers, and what they chose for each project. */
export function claudeStateFile({ home, env }: Shell): string {
  return join(env.CLAUDE_CONFIG_DIR || home, ".claude.json");
}

/** The key of a project in Claude Code's state file, which has forward slashes on Windows too. */
export function claudeProjectPath(folder: string): KeyPath {
  return ["projects", /^[a-z]:\\/i.test(folder) ? folder.replaceAll("\\", "/") : folder];
}

function projectSection(file: string, project: string): Section {
  return { client: "Claude Code", file, path: [...claudeProjectPath(project), "mcpServers"], project };
}

function sectionOf(client: Client, file: string): Section {
  if (client === "Codex") return { client, file, path: ["mcp_servers"] };
  return { client, file, path: [client === "VS Code" ? "servers" : "mcpServers"] };
}

function clientOf(file: string, settings: unknown): Client {
  const folder = basename(dirname(file));
  if (/\.toml$/i.test(file)) return "Codex";
  if (valueAt(settings, ["servers"]) !== undefined) return "VS Code";
  if (basename(file) === "claude_desktop_config.json") return "Claude Desktop";
  if (folder === ".gemini" || basename(file) === "settings.json") return "Gemini CLI";
  const cursorVariables = /\$\{(env:|workspaceFolder|userHome)/.test(JSON.stringify(settings));
  return folder === ".cursor" || cursorVariables ? "Cursor" : "Claude Code";
}

/** Where desktop apps keep a person's settings. */
export function appData({ home, platform, env }: Shell): string {
  if (platform === "darwin") return join(home, "Library", "Application Support");
  if (platform === "win32") return env.APPDATA || join(home, "AppData", "Roaming");
  return env.XDG_CONFIG_HOME || join(home, ".config");
}
