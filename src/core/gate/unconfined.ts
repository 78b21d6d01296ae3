// A command outside the sandbox that can run project code runs whatever an agent last wrote there. The same
// command line can then do something different each time, so an approval covers only one call.
import type { Call } from "./call.js";
import { LOCAL } from "./grant.js";
import { own } from "./json.js";
import type { Effect } from "./label.js";
import type { State } from "./state.js";

/** The tool under which a client's own shell is gated. */
export const UNCONFINED_SHELL = "shell.run";

/** The argument in which the hook door lists what git would run from the workspace, outside the sandbox. */
export const RUNS_UNCONFINED = "runs_unconfined";

const names = (text: string) => new Set(text.split(/\s+/));

/** Programs that take no code or settings from the folder that they run in, and start no other. */
const PLAIN = names("cat cd curl date echo false grep head jq ls pwd sleep tail true wc whoami");

const GIT =
  names(`add blame branch checkout cherry-pick clone commit diff fetch log ls-files ls-remote merge mv pull
  push rebase remote reset restore rev-parse revert rm show stash status switch tag`);

const FORGE = names("api ci gist issue label mr pr release repo run search status workflow");

/** Options that make git run a command or take settings. Git accepts any unambiguous prefix of a long option. */
const GIT_RUNS = /^(?:--(?:upl|rece|exe?(?:=|$)|exec|con(?:fig|f?$)|tem|strategy)|ext::)/;
const SHORT_RUNS: Readonly<Record<string, RegExp>> = { clone: /^-\w*[cu]/, rebase: /^-\w*[xs]/ };

/** A git command, without the options that only say where it runs. */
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

/** Whether each of these commands is known to run none of the project's code. */
export function arePlainCommands(commands: readonly (readonly string[])[]): boolean {
  return commands.every(([program = "", ...words]) => {
    if (program === "gh" || program === "glab") return FORGE.has(words[0] ?? "") && !words.includes("--");
    if (program !== "git") return PLAIN.has(program);
    const { name, args } = gitCommand(words);
    return GIT.has(name) && !args.some((arg) => GIT_RUNS.test(arg) || SHORT_RUNS[name]?.test(arg));
  });
}

/** Whether this is an unconfined command that can run project code. True also if the line cannot be fully parsed. */
export function runsProjectCode({
  kind,
  name,
  args,
  commands,
  startsCommand,
}: Pick<Call, "kind" | "name" | "args" | "commands" | "startsCommand">): boolean {
  // Nothing confines what git starts there either, so no line is plain.
  if (startsCommand) return true;
  if (kind !== "tool" || name !== UNCONFINED_SHELL) return false;
  return commands === undefined || args[RUNS_UNCONFINED] !== undefined || !arePlainCommands(commands);
}

/** Whether a server's tool or a function runs code on this machine or in the workspace, as a test runner or git's hooks do. */
export function runsWorkspaceCode(
  { kind, name, host, args }: Pick<Call, "kind" | "name" | "host" | "args">,
  effects: readonly Effect[],
): boolean {
  if (kind !== "tool" || name === UNCONFINED_SHELL || !effects.includes("execute_code")) return false;
  const hasLine = ["command", "cmd"].some((arg) => own(args, arg) !== undefined);
  return (
    hasLine || host === LOCAL || effects.includes("read_workspace") || effects.includes("write_workspace")
  );
}

/** Drops the plan, and earlier `similar`, `task` and `session` answers from the state if the call can run project code unconfined. */
export function withoutStaleAnswers(state: State, call: Call): State {
  return runsProjectCode(call) ? { ...state, similar: [], task: false, session: [], plan: undefined } : state;
}
