// Handles an unconfined command that uses git. The person is told what it would run or publish beyond what
// its line shows. Those warnings become arguments of the call, so they are on the card, in the seal, and part
// of any permit.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { holdsWorkspace, isExposed } from "../../../config/exposed.js";
import { MastboundError } from "../../../core/base/errors.js";
import type { CallRequest } from "../../../core/call/request.js";
import { revealInvisible } from "../../../core/fence/invisible.js";
import type { JsonObject } from "../../../core/gate/json.js";
import {
  arePlainCommands,
  type GitCommand,
  RUNS_UNCONFINED,
  UNCONFINED_SHELL,
} from "../../../core/gate/unconfined.js";
import type { GitSetting } from "../../../core/resolve/git-settings.js";
import { placesOf } from "../../../core/resolve/places.js";
import { readShellLine } from "../../../core/resolve/shell-line.js";
import { isHook, onlyCallsLfs } from "../../../sandbox/git/hook-files.js";
import { isLocalUrl, projectCommandsIn } from "../../../sandbox/git/project-code.js";
import type { HookAnswer } from "../client.js";
import { asksForOutside, type Exec } from "../routing.js";
import { checkoutsIn } from "./checkouts.js";
import { isAgentsRepository } from "./local-remote.js";
import { isStopped, projectCommandsOf } from "./overrides.js";
import { bareRepositoriesOf, type Repository, repositoriesOf } from "./repositories.js";
import { settingsDiff } from "./settings-diff.js";
import { HOOKS, withShims } from "./shims.js";
import { workflowsPushed } from "./workflows.js";

const CHANGES_WORKFLOWS = "changes_workflows";
const CHANGES_SETTINGS = "changes_settings";
const SWEEPS =
  "If this removes the client's untracked settings, Mastbound's hooks go too, and the guard is off.";
const NAMED_IN_A_PROMPT = 20;
const DIFF_LINES_IN_A_PROMPT = 60;

/** The ways in which a line can take git round the shims. */
const OVERRIDES =
  /hookspath|include(?:if\S*)?\.path|GIT_CONFIG|GIT_EXEC_PATH|--exec-path|\benv\s+-|\b(?:sudo|doas)\s/i;

/** An unconfined call as the gate should see it, and the matching change to the hook's answer. */
export interface Unconfined {
  readonly request: CallRequest;
  /**
   * Adds the warnings to the client's own prompt, and rewrites a call that may run so that its git hooks are
   * confined.
   */
  readonly amended: (answer: HookAnswer) => HookAnswer;
}

/** What it takes to confine hooks: a sandbox, and the input of a client's shell that may be rewritten. */
export interface Rewritable {
  readonly exec: Exec;
  readonly shell: JsonObject;
}

/** Prepares a call that is not routed through the sandbox. Only a shell command that uses git is changed. */
export function unconfinedCall(
  given: CallRequest,
  cwd: string,
  workspace: readonly string[],
  rewritable?: Rewritable,
): Unconfined {
  const { exec, shell } = rewritable ?? {};
  if (given.name !== UNCONFINED_SHELL) return { request: given, amended: (answer) => answer };
  const ours = [RUNS_UNCONFINED, CHANGES_WORKFLOWS, CHANGES_SETTINGS, "warning"];
  const args = Object.fromEntries(Object.entries(given.args).filter(([name]) => !ours.includes(name)));
  const { command, dir_path, working_directory } = args;
  const unchanged: Unconfined = { request: { ...given, args }, amended: (answer) => answer };
  if (typeof command !== "string") return unchanged;
  const { commands: parsed, isCut } = readShellLine(command);
  if (isCut) {
    const message = "the command has too many substitutions inside each other to tell what it runs";
    throw new MastboundError("over_limit", message, "Send it in parts.");
  }
  // Quotes can split a word, as in `g''it`.
  const spelled = [command, ...parsed.map((words) => words.join(" "))].join("\n");
  if (!/(?<![\w.-])(?:git|gh|glab)(?![\w.-])/i.test(spelled)) return unchanged;

  const [folder = cwd] = placesOf(String(dir_path || working_directory || args.cwd || "."), cwd);
  const all = repositoriesOf(command, folder, workspace);
  const repositories = all.filter(({ top }) => holdsWorkspace(workspace, top));
  const settings = repositories.flatMap((repository) => repository.settings);
  const named = (list: (repository: Repository) => string[]) =>
    [...new Set(repositories.flatMap(list))].sort();
  const commandsIn = ({ settings, top }: Repository) => projectCommandsIn(settings, { workspace, top });
  const line = ({ key, value }: GitSetting) => `${key}: ${value}`;
  const isHeld = exec !== undefined && !OVERRIDES.test(spelled);
  const bare = bareRepositoriesOf(command, folder, workspace);
  const ofRepositories = named((one) =>
    isHeld ? [] : [...hooksIn(one), ...[...commandsIn(one), ...localRemotesIn(one, workspace)].map(line)],
  );
  // A git before 2.38 cannot be told to refuse one that it is started in.
  const ofBare = bare
    .filter(({ isRemote }) => !(isHeld && isRemote))
    .map(({ place }) => `the hooks and settings in ${place}`);
  const checkouts = checkoutsIn(shell && repositories.length > 0 ? parsed : [], settings);
  const confinesCheckouts =
    isHeld &&
    checkouts.canBeConfined &&
    !asksForOutside(args) &&
    all.every(({ top }) => isExposed(workspace, top));
  const [confined, unconfined] = confinesCheckouts ? [checkouts.names, []] : [[], checkouts.names];
  const ofCheckouts = unconfined.map((name) => `any settings file that git ${name} puts in place`);
  const diffs = unconfined.length > 0 ? repositories.map((one) => settingsDiff(one, workspace)) : [];
  const diff = diffs.flatMap(({ lines }) => lines);
  const runs = [...ofRepositories, ...new Set(ofBare), ...ofCheckouts];
  const stopped = named((one) =>
    isHeld
      ? commandsIn(one)
          .filter(({ key }) => isStopped(key))
          .map(line)
      : [],
  );
  const sweeping = repositories.some(({ commands }) => commands.some(sweeps));
  const workflows = named((repository) =>
    workflowsPushed(repository).map((path) => join(repository.top, path)),
  );
  const shown = workflows.map((path) => relative(cwd, path));
  const notes = {
    ...(runs.length > 0 && { [RUNS_UNCONFINED]: runs }),
    ...(diff.length > 0 && { [CHANGES_SETTINGS]: diff }),
    ...(sweeping && { warning: SWEEPS }),
    ...(workflows.length > 0 && { [CHANGES_WORKFLOWS]: shown }),
  };
  return {
    request: { ...given, args: { ...args, ...notes } },
    amended(answer) {
      if (answer.kind !== "pass" && answer.kind !== "ask") return answer;
      const leavesWorkspace = arePlainCommands(parsed);
      const commands = projectCommandsOf(repositories.flatMap(commandsIn), settings);
      const refusesBare = bare.some(
        ({ place, isRemote }) => !isRemote && isAgentsRepository(workspace, place),
      );
      const input = exec && {
        ...shell,
        command: withShims(
          { exec, workspace, commands, refusesBare, workflows, leavesWorkspace, confined },
          command,
        ),
      };
      if (answer.kind === "pass") return input ? { kind: "rewrite", input, unconfined: true } : answer;
      const reason = [
        answer.reason,
        ...sentence("This push changes workflows", shown),
        ...sentence("Git may run the project's code outside the sandbox", runs),
        ...sentence("These are the project's code, and git will fail if it needs one", stopped),
        ...(sweeping ? [SWEEPS] : []),
        ...(input && runs.length === 0 ? ["Its first line makes git's hooks run in the sandbox."] : []),
        ...sentence(
          "It may change these settings files",
          diffs.flatMap(({ titles }) => titles),
        ),
      ];
      const more = diff.length - DIFF_LINES_IN_A_PROMPT;
      const start = diff
        .slice(0, DIFF_LINES_IN_A_PROMPT)
        .map((line) => revealInvisible(`  ${JSON.stringify(line)}`));
      const rest = more > 0 ? [`${more} more lines are not shown here.`] : [];
      return { kind: "ask", reason: [reason.join(" "), ...start, ...rest].join("\n"), input };
    },
  };
}

function hooksIn({ hooks, commands }: Repository): string[] {
  const onlyReads =
    commands.length > 0 &&
    commands.every(({ name }) => /^(?:status|log|diff|show|rev-parse|ls-\w+)$/.test(name));
  const runs = (name: string) =>
    isHook(join(hooks, name)) && !onlyCallsLfs(readFileSync(join(hooks, name), "latin1"));
  return (onlyReads ? ["post-index-change"] : HOOKS).some(runs) ? [`the hooks in ${hooks}`] : [];
}

/** The remotes in the workspace. A repository that is reached by its path runs its own hooks. */
function localRemotesIn({ settings, top }: Repository, workspace: readonly string[]): GitSetting[] {
  const isInside = (url: string) =>
    isLocalUrl(url) &&
    placesOf(url.replace(/^file:\/\//, ""), top).some((place) => isExposed(workspace, place));
  return settings.filter(({ key, value }) => /^remote\..*\.(?:push)?url$/s.test(key) && isInside(value));
}

/** Whether a command removes untracked files, as those are that switch the guard on. */
function sweeps({ name, args }: GitCommand): boolean {
  const has = (option: RegExp) => args.some((arg) => option.test(arg));
  return name === "clean"
    ? !has(/^-(?:[a-z]*n|-dry)/i)
    : name === "stash" && has(/^-(?:[a-z]*[au]|-all|-include)/);
}

function sentence(start: string, items: readonly string[]): string[] {
  const more = items.length > NAMED_IN_A_PROMPT ? ` and ${items.length - NAMED_IN_A_PROMPT} more` : "";
  const shown = items.slice(0, NAMED_IN_A_PROMPT).map((item) => revealInvisible(JSON.stringify(item)));
  return items.length === 0 ? [] : [`${start}: ${shown.join(", ")}${more}.`];
}
