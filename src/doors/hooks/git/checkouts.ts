// An agent's commit, stash or index can hold any settings file, and git outside the sandbox would put that in place
// with no diff shown. So in a line such as `git merge fix && git push`, only the push leaves the sandbox.
import { basename } from "node:path";
import type { GitCommand } from "../../../core/gate/unconfined.js";
import type { GitSetting } from "../../../core/resolve/git-settings.js";
import { shellWord } from "../../../platform/shell.js";
import { GIT_OPTIONS_WITH_VALUE, gitCommandIn, leavesSandbox } from "./needs-outside.js";

/** The git commands that write files which the line does not name. */
const CHECKING_OUT =
  "am apply bisect checkout checkout-index cherry-pick merge pull read-tree rebase reset restore revert stash switch".split(
    " ",
  );

/** A line's git commands that may write to the work tree. */
export interface Checkouts {
  /** Their names as the line has them, which may be aliases. */
  readonly names: readonly string[];
  /** Whether each finds `git` on the PATH, and needs nothing that the sandbox lacks. */
  readonly canBeConfined: boolean;
}

/** Returns the command that a name or an alias stands for, if it may write to the work tree. */
export function checkoutName(name: string, settings: readonly GitSetting[]): string | undefined {
  const aliased = settings.flatMap(({ key, value }) => (key === `alias.${name}` ? value.split(/\s/, 1) : []));
  return [name, ...aliased].find((one) => CHECKING_OUT.includes(one));
}

/** Finds the checkouts among a line's commands. `settings` give the aliases. */
export function checkoutsIn(
  commands: readonly (readonly string[])[],
  settings: readonly GitSetting[],
): Checkouts {
  const ofGit = commands.flatMap((words): (GitCommand & { isBare: boolean })[] => {
    if (/^(?:gh|glab) (?:[pm]r )?(?:checkout|co)\b/.test(words.join(" ")))
      return [{ folders: [], name: "checkout", args: [], isBare: false }];
    const at = words.findIndex((word) => basename(word) === "git");
    if (at === -1) return [];
    const command = gitCommandIn(words.slice(at + 1));
    return [{ ...command, isBare: words[0] === "git" && !command.isElsewhere }];
  });
  const found = ofGit.filter(({ name }) => checkoutName(name, settings) !== undefined);
  // What follows one of these may work in the new checkout, which can lie outside the workspace.
  const makesCheckout = ofGit.some(({ name }) => name === "clone" || name === "worktree");
  return {
    names: [...new Set(found.map(({ name }) => name))].sort(),
    canBeConfined: !makesCheckout && found.every((one) => one.isBare && !leavesSandbox(one)),
  };
}

/** Returns the lines of a `git` script that run `confined` for the commands with these names. */
export function confiningLines(names: readonly string[], confined: string): string {
  if (names.length === 0) return "";
  return `before=
for word; do
  case $before in ${GIT_OPTIONS_WITH_VALUE.join(" | ")}) before= && continue ;; esac
  before=$word
  case $word in
    -*) ;;
    ${names.map(shellWord).join(" | ")}) ${confined} ;;
    *) break ;;
  esac
done
`;
}
