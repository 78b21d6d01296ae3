// The files in the state folder by which an unconfined git sends its hooks, and the project's filters, to the sandbox.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { LOADER_VARIABLES } from "../../../config/exposed.js";
import { digestOf } from "../../../core/base/digest.js";
import { isWithin } from "../../../core/gate/protected.js";
import { PACKAGE_FOLDER } from "../../../core/installation.js";
import { shellWord } from "../../../platform/shell.js";
import { packageVersion } from "../../../platform/version.js";
import type { Exec } from "../routing.js";

/** The hooks that git runs on the side that a person works on. */
export const HOOKS =
  `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
  commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite reference-transaction
  post-index-change sendemail-validate`.split(/\s+/);

const RUNNER = join(PACKAGE_FOLDER, "dist/doors/hooks/git/hook-main.js");

/** What the shims of one command are made from. */
export interface Shims {
  readonly exec: Exec;
  readonly workspace: readonly string[];
  /** The filters to confine, by name, each with its commands. */
  readonly filters: Readonly<Record<string, { readonly clean: string; readonly smudge: string }>>;
  /** The workflows that the ask named, as absolute paths. A push that would change any other is stopped. */
  readonly workflows: readonly string[];
  /** Whether the workspace's folders are taken off the PATH. A command that runs the project's tools needs them. */
  readonly leavesWorkspace: boolean;
}

/**
 * Writes the shims, and returns the command with a first line that puts them in force. Its own lines stay as
 * they are.
 */
export function withShims(shims: Shims, command: string): string {
  const folder = join(shims.exec.home, "git-hooks", digestOf([shims, packageVersion()]).slice(0, 16));
  if (!existsSync(folder)) write(folder, shims);
  return `. ${shellWord(join(folder, "confine"))} || exit 125\n${command}`;
}

function write(folder: string, { exec, workspace, filters, workflows, leavesWorkspace }: Shims): void {
  const [node = ""] = exec.program;
  const words = (...list: string[]) => list.map(shellWord).join(" ");
  const execWords = [...exec.program, "exec", "--agent", exec.agent, "--config", exec.configFile, "--"];
  const clean = `unset ${LOADER_VARIABLES.join(" ")}\nexport MASTBOUND_HOME=${shellWord(exec.home)}`;
  const filterSettings = Object.entries(filters).flatMap(([name, commands]) => [
    ...Object.entries(commands).map(
      ([kind, line]) =>
        `filter.${name}.${kind}=${words(join(folder, "filter"), line.replaceAll("%f", '"$1"'))} %f`,
    ),
    // Git would else take a file unfiltered, and say little, where the filter fails in the sandbox.
    `filter.${name}.required=true`,
  ]);
  // Git adds each `-c` to the end of this variable, so ours stays at its start.
  const settings = words(
    `core.hooksPath=${join(folder, "hooks")}`,
    "core.fsmonitor=false",
    ...filterSettings,
  );
  const hook = `#!/bin/sh
ours=${shellWord(settings)}
hook=$(
  while [ "\${GIT_CONFIG_PARAMETERS#"$ours"}" != "$GIT_CONFIG_PARAMETERS" ]; do
    GIT_CONFIG_PARAMETERS=\${GIT_CONFIG_PARAMETERS#"$ours"}
    GIT_CONFIG_PARAMETERS=\${GIT_CONFIG_PARAMETERS# }
  done
  git rev-parse --git-path "hooks/\${0##*/}"
) || exit 125
[ -x "$hook" ] || [ "\${0##*/}" = pre-push ] || exit 0
${clean}
exec ${words(node, RUNNER, join(folder, "site.json"))} "$hook" "$@"
`;
  const files = {
    confine: `export GIT_CONFIG_PARAMETERS=${shellWord(settings)}"\${GIT_CONFIG_PARAMETERS:+ $GIT_CONFIG_PARAMETERS}"
${leavesWorkspace ? `PATH=$(/bin/sh ${shellWord(join(folder, "path"))})` : ""}\n`,
    "site.json": JSON.stringify({ workspace, workflows, exec: execWords }),
    path: pathScript(workspace),
    filter: `#!/bin/sh\n${clean}\nexec ${words(...execWords)} sh -c "$1" sh "$2"\n`,
    ...Object.fromEntries(HOOKS.map((name) => [`hooks/${name}`, hook])),
  };
  mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(`${folder}-`);
  try {
    mkdirSync(join(draft, "hooks"));
    for (const [name, text] of Object.entries(files))
      writeFileSync(join(draft, name), text, { mode: 0o700, flush: true });
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    // Another hook may have written the same folder meanwhile.
    if (!existsSync(folder)) throw error;
  }
}

/** Prints the PATH as `outsidePath` would give it. Only the client's shell knows what that is. */
function pathScript(workspace: readonly string[]): string {
  const inside = workspace.map((folder) => `${shellWord(join(folder, "/"))}*`).join("|") || "''";
  const holdsHome = workspace.some((folder) => isWithin(folder, homedir()));
  return `set -f
kept=
IFS=:
for folder in $PATH; do
  for place in "$folder" "$(cd "$folder" 2>&- && pwd -P || echo "$folder")"; do
    case $place/ in ${holdsHome ? `${shellWord(homedir())}/.*) ;; ` : ""}${inside}|[!/]*|/) continue 2 ;; esac
  done
  kept=\${kept:+$kept:}$folder
done
printf %s "\${kept:-/usr/bin:/bin}"
`;
}
