import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { JsonObject } from "../../../core/gate/json.js";
import type { ClientPlaces, OwnFolders } from "../client.js";
import { repositoryOf } from "../context.js";
import { idAt, realFolder } from "../payload.js";

/** Claude Code's folders for this project and conversation. Those of other projects are left out. */
export function ownFolders(
  payload: JsonObject,
  { folders: [own = ""], project, given }: ClientPlaces,
): OwnFolders {
  const [config, session] = [realFolder(own), idAt(payload, "session_id")];
  const temporary = join(realFolder(given("CLAUDE_CODE_TMPDIR") ?? "/tmp"), `claude-${process.getuid?.()}`);
  const nameOf = (folder: string) => folder.replace(/[^a-zA-Z\d]/g, "-");
  // Memory is filed under the main checkout. The transcript moves with the conversation, as into a worktree.
  const history = repositoryOf(project)?.history;
  const { transcript_path: transcript } = payload;
  const names = [
    ...[project, ...(history ? [dirname(history)] : [])].map(nameOf),
    ...(typeof transcript === "string" ? [nameOf(basename(dirname(transcript)))] : []),
  ];
  return {
    plans: {
      folder: join(config, "plans"),
      isCurrent: (place) => typeof transcript === "string" && namesPlan(transcript, basename(place, ".md")),
    },
    changes: [
      join(config, "agent-memory"),
      ...names.flatMap((name) => [
        join(config, "projects", name, "memory"),
        join(temporary, name, session, "scratchpad"),
      ]),
    ],
    reads: [
      ...["skills", "plugins/cache"].map((name) => join(config, name)),
      ...names.flatMap((name) => [join(config, "projects", name, session), join(temporary, name, session)]),
    ],
  };
}

/** Whether a transcript says that its plan has this name. The client itself writes the copy that a fork gets. */
function namesPlan(transcript: string, name: string): boolean {
  const text = existsSync(transcript) ? readFileSync(transcript, "utf8") : "";
  // The last line may be half written. A tool's arguments may have the same key, further in.
  const lines = text.split("\n").slice(0, -1);
  return lines.some((line) => line.includes(`"slug":"${name}"`) && Object(JSON.parse(line)).slug === name);
}
