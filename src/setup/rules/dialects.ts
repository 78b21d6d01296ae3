// How each client names an MCP tool in a person's own rules and hooks, and where it keeps those.
import { join } from "node:path";
import { GATEWAY } from "../../config/hooked-clients.js";
import type { KeyPath } from "../../editing/syntax.js";
import { appData, type Client, type Shell } from "../clients/clients.js";

/** A tool as a client knows it. */
export interface ClientTool {
  readonly server: string;
  readonly tool: string;
}

/** One way of writing a rule for a tool. */
export interface Spelling {
  readonly name: (tool: ClientTool) => string;
  readonly matches: (rule: string, tool: ClientTool) => boolean;
  /** The rule for each of the gateway's tools that starts so, if one can be written. */
  readonly starting?: (start: string) => string;
}

/** A file of a client's settings. */
export interface RuleFile {
  readonly file: string;
  readonly lists?: readonly (readonly [KeyPath, Spelling])[];
  /** The name that the matchers under `hooks` are tested against. A client may have more than one for a tool. */
  readonly hookNames?: (tool: ClientTool) => string[];
  /** Whether a matcher of plain names is a list of whole names. Any other is a regular expression. */
  readonly exact?: boolean;
}

/** Where a client's rules are. */
export interface RulePlaces {
  readonly files: readonly RuleFile[];
  /** Folders of Gemini CLI's policies. */
  readonly policies?: readonly string[];
  /** Files and folders that are only searched, since they are prose, code, or not the person's to edit. */
  readonly searched?: readonly string[];
  /** How a tool's name starts there. */
  readonly start?: (server: string) => string;
}

/** A text as a regular expression that matches only itself. */
export function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

const globMatches = (glob: string, text: string, flags = "") =>
  new RegExp(`^${glob.split(/\*+/).map(escaped).join(".*")}$`, flags).test(text);

const claudeServer = (server: string) => `mcp__${server.replace(/[^\w-]/g, "_")}`;

const CLAUDE: Spelling = {
  name: ({ server, tool }) => `${claudeServer(server)}__${tool.replace(/[^\w-]/g, "_")}`,
  matches: (rule, tool) => rule === claudeServer(tool.server) || globMatches(rule, CLAUDE.name(tool)),
  starting: (start) => `mcp__${GATEWAY}__${start}*`,
};

/** Claude Code ignores an allow rule that has a wildcard in its server's name. */
const CLAUDE_ALLOW: Spelling = {
  ...CLAUDE,
  matches: (rule, tool) =>
    `${rule}__`.startsWith(`${claudeServer(tool.server)}__`) && CLAUDE.matches(rule, tool),
};

/** Gemini CLI's names. Its only wildcards stand for a whole server, or for all. */
export const GEMINI: Spelling = {
  name({ server, tool }) {
    const name = `${server.startsWith("mcp_") ? "" : "mcp_"}${server}_${tool}`.replace(/[^\w.:-]/g, "_");
    return name.length > 63 ? `${name.slice(0, 30)}...${name.slice(-30)}` : name;
  },
  matches: (rule, tool) =>
    ["*", "mcp_*", `mcp_${tool.server}_*`, GEMINI.name(tool), tool.tool].includes(rule),
};

const cursor = (before: string, after: string): Spelling => {
  const name = ({ server, tool }: ClientTool) => `${before}${server}:${tool}${after}`;
  return { name, matches: (rule, tool) => globMatches(rule, name(tool), "i") };
};

/** The places where a client looks for rules while it works in `folder`. */
export function rulePlaces(client: Client, folder: string, shell: Shell): RulePlaces {
  const { home, env } = shell;
  const under = (folders: readonly string[], ...names: string[]) =>
    [...new Set(folders)].flatMap((each) => names.map((name) => join(each, name)));
  const lists = (key: string, names: readonly string[], spelling: Spelling) =>
    names.map((name) => [[key, name], spelling] as const);
  switch (client) {
    case "Claude Code": {
      const folders = [env.CLAUDE_CONFIG_DIR || join(home, ".claude"), join(folder, ".claude")];
      const managed = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
      return {
        files: under(folders, "settings.json", "settings.local.json").map((file) => ({
          file,
          lists: [
            ...lists("permissions", ["allow"], CLAUDE_ALLOW),
            ...lists("permissions", ["ask", "deny"], CLAUDE),
          ],
          hookNames: (tool) => [CLAUDE.name(tool)],
          exact: true,
        })),
        searched: [
          ...under(folders, "agents", "commands", "skills", "hooks"),
          ...under(managed, "managed-settings.json", "managed-settings.d"),
        ],
        start: claudeServer,
      };
    }
    case "Codex": {
      const folders = [env.CODEX_HOME || join(home, ".codex"), join(folder, ".codex")];
      const hookNames = (tool: ClientTool) => [
        ...new Set([CLAUDE.name(tool), CLAUDE.name(tool).replaceAll("-", "_")]),
      ];
      return {
        files: under(folders, "hooks.json", "config.toml").map((file) => ({ file, hookNames, exact: true })),
        searched: [...under(folders, "hooks"), "/etc/codex"],
        start: claudeServer,
      };
    }
    case "Gemini CLI": {
      const folders = [join(env.GEMINI_CLI_HOME || home, ".gemini"), join(folder, ".gemini")];
      return {
        files: under(folders, "settings.json").map((file) => ({
          file,
          lists: lists("tools", ["allowed", "confirmationRequired", "core", "exclude"], GEMINI),
          hookNames: (tool) => [GEMINI.name(tool)],
        })),
        policies: under(folders, "policies"),
        searched: [
          ...under(folders, "agents", "hooks"),
          "/etc/gemini-cli",
          "/Library/Application Support/GeminiCli",
        ],
        start: (server) => `mcp_${server}`,
      };
    }
    case "Cursor": {
      const folders = [join(home, ".cursor"), join(folder, ".cursor")];
      return {
        files: under(folders, "cli-config.json", "cli.json", "permissions.json", "hooks.json").map(
          (file) => ({
            file,
            lists: [
              ...lists("permissions", ["allow", "deny"], cursor("Mcp(", ")")),
              [["mcpAllowlist"], cursor("", "")],
            ],
            hookNames: ({ tool }) => [`MCP:${tool}`],
          }),
        ),
      };
    }
    case "VS Code":
      return {
        files: [],
        searched: [
          ...under([join(appData(shell), "Code", "User"), join(folder, ".vscode")], "settings.json"),
          ...under([join(folder, ".github")], "agents", "prompts"),
        ],
        start: (server) => `${server}/`,
      };
    case "Claude Desktop":
      return { files: [] };
  }
}
