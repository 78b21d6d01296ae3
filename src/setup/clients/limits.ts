import { existsSync } from "node:fs";
import { join } from "node:path";
import { readSettings, type SettingsFile } from "../../editing/settings-file.js";
import { type KeyPath, valueAt } from "../../editing/syntax.js";
import { claudeProjectPath, claudeStateFile, type Section, type Shell } from "./clients.js";

/** What a person has told their client about its servers. Going behind the gate must not undo it. */
export interface ClientLimits {
  /** Whether the client would start a server of this name. */
  starts(name: string, entry: unknown): boolean;
  /** Whether it would let the model call this tool of that server. */
  offers(name: string, entry: unknown, tool: string): boolean;
}

/** Reads the switches and lists that apply to one section's servers. */
export function limitsOf(section: Section, settings: SettingsFile, shell: Shell): ClientLimits {
  const claude = section.client === "Claude Code" ? claudeChoices(section, shell) : [];
  const denied = claude.flatMap((choices) => listAt(choices, ["permissions", "deny"]) ?? []);
  const allowed = listAt(settings.data, ["mcp", "allowed"]);
  const excluded = [
    ...(listAt(settings.data, ["mcp", "excluded"]) ?? []),
    ...claude.flatMap((choices) => listAt(choices, ["disabledMcpjsonServers"]) ?? []),
    ...claude.flatMap((choices) => listAt(choices, ["disabledMcpServers"]) ?? []),
  ];
  return {
    starts(name, entry) {
      if (valueAt(entry, ["disabled"]) === true || valueAt(entry, ["enabled"]) === false) return false;
      return !excluded.includes(name) && (allowed?.includes(name) ?? true);
    },
    offers(name, entry, tool) {
      const only = listAt(entry, ["enabled_tools"]) ?? listAt(entry, ["includeTools"]);
      const never = ["disabled_tools", "excludeTools", "disabledTools"].flatMap(
        (key) => listAt(entry, [key]) ?? [],
      );
      const rules = [`mcp__${name}`, `mcp__${name}__*`, `mcp__${name}__${tool}`];
      return (
        (only?.includes(tool) ?? true) &&
        !never.includes(tool) &&
        !rules.some((rule) => denied.includes(rule))
      );
    },
  };
}

function claudeChoices({ project }: Section, shell: Shell): unknown[] {
  const dataIn = (file: string) => (existsSync(file) ? readSettings(file).data : undefined);
  const personal = dataIn(join(shell.env.CLAUDE_CONFIG_DIR || join(shell.home, ".claude"), "settings.json"));
  const folder = project ?? shell.cwd;
  return [
    personal,
    valueAt(dataIn(claudeStateFile(shell)), claudeProjectPath(folder)),
    dataIn(join(folder, ".claude", "settings.json")),
    dataIn(join(folder, ".claude", "settings.local.json")),
  ];
}

function listAt(root: unknown, path: KeyPath): unknown[] | undefined {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : undefined;
}
