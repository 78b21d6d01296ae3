import { LOCAL, OPEN_WEB } from "../../gate/grant.js";
import type { Preset } from "./preset.js";

/** A hooked coding agent. The files of a repository that is public do not count as private material. */
export function codingPreset(isPublic: boolean): Preset {
  const group = (host: string, catalog: string) => ({ host, catalog });
  return {
    agent: "assistant",
    autonomy: "publish",
    settings: {
      functions: {
        editor: group(LOCAL, isPublic ? "client-editor-public" : "client-editor"),
        client: group(LOCAL, "client"),
        shell: group(OPEN_WEB, "client-shell"),
        web: group(OPEN_WEB, "client-web"),
        other: { host: OPEN_WEB },
      },
    },
    capabilities: [],
    tools: [
      {
        name: ["editor.read", "editor.search", "editor.write", "editor.edit", "editor.delete"],
        host: LOCAL,
        purpose: "Read and edit the workspace",
      },
      {
        name: ["client.plan", "client.agent", "client.skill"],
        host: LOCAL,
        purpose: "Plan and share out the work",
      },
      { name: ["shell.run"], host: OPEN_WEB, purpose: "Run commands" },
      { name: ["web.fetch", "web.search"], host: OPEN_WEB, purpose: "Look things up" },
    ],
    permits: [
      {
        comment:
          "Edits go unasked. Whatever a permit says, they stay in the workspace and off protected files.",
        tools: ["editor.write", "editor.edit"],
        args: "any",
      },
    ],
    summary: [
      "The agent reads and edits in the workspace unasked, except for protected files.",
      "Once it has read a file, a page or a command's output, every shell command asks you first: any of those",
      "can hold a stranger's words, and a shell can do anything. So does every web request and every deletion.",
      "Its autonomy is publish, which a shell needs.",
      `The workspace's files count as ${isPublic ? "public, also those that git ignores" : "private"}.`,
    ],
    next: () => ["Now run `mastbound hooks install CLIENT`, with claude-code, cursor, codex or gemini."],
  };
}
