import { dirname, join } from "node:path";
import { shellWord } from "../../base/shell.js";
import type { HookedClient } from "../../config/hooked-clients.js";

const ENTRY = "hook-start.cjs";

/** Turns every failure into the exit code that blocks, a missing Node or package among them. `$0` is the state folder. */
const BLOCKING = `MASTBOUND_HOME="$0" "$@" || { [ $? = 2 ] || echo "Mastbound cannot run, so this is blocked. Run: mastbound doctor" >&2; exit 2; }`;

/** A hook as a client starts it. */
export interface HookCommand {
  readonly home: string;
  /** Node, and the script that it runs. */
  readonly program: readonly string[];
  readonly client: HookedClient;
  readonly agent: string;
  readonly configFile: string;
  readonly typed: boolean;
  /** Whether it routes the client's shell through the sandbox. */
  readonly confine?: boolean;
}

/** The hook's own program, which stands beside the one that has every command. */
export function hookProgram([node = "", main = ""]: readonly string[]): string[] {
  return [node, join(dirname(main), ENTRY)];
}

/** The line for a client's settings. It names its shell, since some clients use the person's own. */
export function commandLine({
  home,
  program,
  client,
  agent,
  configFile,
  typed,
  confine,
}: HookCommand): string {
  const options = [
    "--agent",
    agent,
    "--config",
    configFile,
    ...(typed ? ["--typed"] : []),
    ...(confine ? ["--confine"] : []),
  ];
  return `/bin/sh -c ${[BLOCKING, home, ...program, client, ...options].map(shellWord).join(" ")}`;
}

/** What a line that `commandLine` wrote says. Any other line gives nothing. */
export function commandIn(line: unknown, client: HookedClient): HookCommand | undefined {
  if (typeof line !== "string") return undefined;
  const words = Array.from(line.matchAll(/'((?:[^']|'\\'')*)'/g), ([, word = ""]) =>
    word.replaceAll("'\\''", "'"),
  );
  const [, home = "", node = "", script = "", named, , agent = "", , configFile = "", ...flags] = words;
  if (!script.endsWith(ENTRY) || named !== client) return undefined;
  return {
    home,
    program: [node, script],
    client,
    agent,
    configFile,
    typed: flags.includes("--typed"),
    ...(flags.includes("--confine") && { confine: true }),
  };
}
