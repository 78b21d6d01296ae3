// Tells which lines are of no use in the sandbox. A wrong guess costs a try or an ask, and lets nothing through.
import { basename } from "node:path";
import type { GitCommand } from "../../../core/gate/unconfined.js";
import { readShellLine } from "../../../core/resolve/shell-line.js";

/** What may stand before a command's program: assignments, and programs that only start another, with their options. */
const BEFORE_THE_PROGRAM = /^(?:\w+=|(?:env|command|exec|nohup|timeout|\d+[smh]?)$|-)/;

/** A first operand of `fetch` or `pull` that is an address, and no remote's name. */
const ADDRESS = /^(?:[^/]*:|\.\.\/|[/~])/;

/** The refs under which forges keep proposed changes. No remote is configured to fetch them. */
const PROPOSED = /^\+?(?:refs\/)?(?:pull|merge-requests|changes)\/\d/;

/** The options of git itself that take the next word as their value. */
export const GIT_OPTIONS_WITH_VALUE =
  "-C -c --git-dir --work-tree --namespace --config-env --attr-source --shallow-file --super-prefix".split(
    " ",
  );

/** Reads the words that follow `git`, past all of its own options. `isElsewhere` says that one names another repository. */
export function gitCommandIn(words: readonly string[]): GitCommand & { readonly isElsewhere: boolean } {
  const folders: string[] = [];
  let [at, isElsewhere] = [0, false];
  for (let word = words[0] ?? ""; /^-(?![hv]$|-help$|-version$)/.test(word); word = words[++at] ?? "") {
    if (word === "-C") folders.push(words[at + 1] ?? "");
    if (GIT_OPTIONS_WITH_VALUE.includes(word)) at += 1;
    isElsewhere ||= /^--(?:git-dir|work-tree)\b/.test(word);
  }
  return { folders, name: words[at] ?? "", args: words.slice(at + 1), isElsewhere };
}

/** Whether a line has a command that needs the network and the person's credentials, or makes a checkout. */
export function needsOutside(line: string): boolean {
  if (!/\b(?:git|gh|glab)\b/.test(line)) return false;
  return readShellLine(line).commands.some((words) => {
    const at = words.findIndex((word) => !BEFORE_THE_PROGRAM.test(word));
    const program = basename(words[at] ?? "");
    // `command -v gh` only looks for it.
    if (words.slice(0, at).includes("-v")) return false;
    return program === "git"
      ? leavesSandbox(gitCommandIn(words.slice(at + 1)))
      : /^(?:gh|glab)$/.test(program);
  });
}

/** Whether a git command needs the network and the person's credentials, or makes a checkout. */
export function leavesSandbox({ name, args }: GitCommand): boolean {
  const [first = "", ...rest] = args.filter((arg) => !arg.startsWith("-"));
  if (name === "fetch" || name === "pull")
    return ADDRESS.test(first) || rest.some((ref) => PROPOSED.test(ref));
  if (name === "worktree") return /^(?:add|move|remove)$/.test(first);
  return name === "push" || name === "clone" || (name === "submodule" && first === "add");
}
