// A command outside the sandbox that can run the project's code runs whatever an agent last wrote there. The same
// line is then another act each time, so a yes to it covers that one call.
import type { Call } from "./call.js";
import { simpleCommands } from "./command-line.js";
import type { State } from "./state.js";

/** The tool under which a client's own shell is gated. */
export const UNCONFINED_SHELL = "shell.run";

/** The argument in which the hooks' door names what git would run from the workspace, outside the sandbox. */
export const RUNS_UNCONFINED = "runs_unconfined";

const names = (text: string) => new Set(text.split(/\s+/));

/** Programs that take no code or settings from the folder that they run in, and start no other. */
const PLAIN = names("cat cd curl date echo false grep head jq ls pwd sleep tail true wc whoami");

const GIT =
  names(`add blame branch checkout cherry-pick clone commit diff fetch log ls-files ls-remote merge mv pull
  push rebase remote reset restore rev-parse revert rm show stash status switch tag`);

const FORGE = names("api ci gist issue label mr pr release repo run search status workflow");

/** Options with which git is told to run a command, or is given settings. Git takes any clear start of a long one. */
const GIT_RUNS = /^(?:--(?:upl|rece|exe?(?:=|$)|exec|con(?:fig|f?$)|tem|strategy)|ext::)/;
const SHORT_RUNS: Readonly<Record<string, RegExp>> = { clone: /^-\w*[cu]/, rebase: /^-\w*[xs]/ };

/** A git command, less the options that only say where it runs. */
export interface GitCommand {
  /** The values of `-C`, in order. */
  readonly folders: readonly string[];
  readonly name: string;
  readonly args: readonly string[];
}

/** Reads the words that follow `git`. With another option before it, the command's name is that option. */
export function gitCommand(words: readonly string[]): GitCommand {
  const folders: string[] = [];
  let at = 0;
  for (; words[at] === "-C" || words[at] === "--no-pager"; at += 1) {
    if (words[at] === "-C") folders.push(words[++at] ?? "");
  }
  return { folders, name: words[at] ?? "", args: words.slice(at + 1) };
}

/** Whether each command that a line plainly shows is one that runs none of the project's code. */
export function showsOnlyPlainCommands(line: string): boolean {
  return simpleCommands(line).every(([program = "", ...words]) => {
    if (program === "gh" || program === "glab") return FORGE.has(words[0] ?? "") && !words.includes("--");
    if (program !== "git") return PLAIN.has(program);
    const { name, args } = gitCommand(words);
    return GIT.has(name) && !args.some((arg) => GIT_RUNS.test(arg) || SHORT_RUNS[name]?.test(arg));
  });
}

/** Whether this is an unconfined command that can run the project's code. One that cannot be read in full can. */
export function runsProjectCode({ kind, name, args }: Pick<Call, "kind" | "name" | "args">): boolean {
  if (kind !== "tool" || name !== UNCONFINED_SHELL) return false;
  const { command } = args;
  if (typeof command !== "string" || args[RUNS_UNCONFINED] !== undefined) return true;
  // A file's name, put in by a glob, can be an option. Quotes in a here-document are not the shell's.
  const unquoted = command.replace(/'[^']*'|"[^"\\$`]*"/g, "");
  return (
    /[$`*?[{\\]|<<|[<>]\(/.test(unquoted) || /"[^"]*[$`]/.test(command) || !showsOnlyPlainCommands(command)
  );
}

/** The state in which a call is judged: for such a command, as if no earlier ask had been answered. */
export function withoutStaleAnswers(state: State, call: Call): State {
  return runsProjectCode(call) ? { ...state, similar: [], task: false, session: [] } : state;
}
