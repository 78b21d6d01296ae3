// Handles an unconfined command that uses git. The person is told what it would run or publish beyond what
// its line shows. Those warnings become arguments of the call, so they are on the card, in the seal, and part
// of any permit.
import { readFileSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { holdsWorkspace, isExposed } from "../../../config/exposed.js";
import type { CallRequest } from "../../../core/call/request.js";
import { revealInvisible } from "../../../core/fence/invisible.js";
import type { JsonObject } from "../../../core/gate/json.js";
import { RUNS_UNCONFINED, showsOnlyPlainCommands, UNCONFINED_SHELL } from "../../../core/gate/unconfined.js";
import { placesOf } from "../../../core/resolve/places.js";
import type { HookAnswer } from "../client.js";
import type { Exec } from "../routing.js";
import { isHook, onlyCallsLfs } from "./hook-files.js";
import { bareRepositoriesOf, type Repository, repositoriesOf } from "./repositories.js";
import { HOOKS, type Shims, withShims } from "./shims.js";
import { workflowsPushed } from "./workflows.js";

const CHANGES_WORKFLOWS = "changes_workflows";
const NAMED_IN_A_PROMPT = 20;

const NAMES_A_COMMAND =
  /^(?:core\.(?:sshcommand|askpass|editor|pager|gitproxy|fsmonitor|alternaterefscommand)|credential\.(?:.*\.)?helper|gpg\..*(?:program|command)|diff\.(?:external|.*\.(?:command|textconv))|merge\..*\.driver|filter\..*\.(?:clean|smudge|process)|remote\..*\.(?:uploadpack|receivepack)|submodule\..*\.update|lfs\.(?:customtransfer\..*\.path|extension\..*)|sequence\.editor|pager\..*)$/s;

/** Programs that look for code in the folder that they run in. */
const LOOKS_AROUND =
  /^(?:np[mx]|pnp[mx]|yarn|bunx?|deno|uv|poetry|pipenv|make|just|cargo|go|bundle|python[\d.]*)$/;

/** The ways in which a line can take git round the shims. */
const OVERRIDES = /hookspath|include(?:if\S*)?\.path|GIT_CONFIG|\benv\s+-|\b(?:sudo|doas)\s/i;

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
  const { [RUNS_UNCONFINED]: _, [CHANGES_WORKFLOWS]: __, ...args } = given.args;
  const { command, dir_path, working_directory } = args;
  if (typeof command !== "string" || !/(?<![\w.-])(?:git|gh|glab)(?![\w.-])/.test(command))
    return { request: { ...given, args }, amended: (answer) => answer };

  const [folder = cwd] = placesOf(String(dir_path || working_directory || args.cwd || "."), cwd);
  const repositories = repositoriesOf(command, folder, workspace).filter(({ top }) =>
    holdsWorkspace(workspace, top),
  );
  const filters: Shims["filters"] = exec
    ? Object.fromEntries(repositories.flatMap((one) => filtersOf(one, workspace)))
    : {};
  const isConfined = (key: string) =>
    exec !== undefined &&
    (key === "core.fsmonitor" || Object.hasOwn(filters, /^filter\.(.*)\.\w+$/s.exec(key)?.[1] ?? ""));
  const named = (list: (repository: Repository) => string[]) =>
    [...new Set(repositories.flatMap(list))].sort();
  const bare = new Set(bareRepositoriesOf(command, folder, workspace));
  const ofRepositories = named((repository) => [
    ...(exec && !OVERRIDES.test(command) ? [] : hooksIn(repository)),
    ...commandsIn(repository, workspace).flatMap(([key, value]) =>
      isConfined(key) ? [] : [`${key}: ${value}`],
    ),
  ]);
  const runs = [...ofRepositories, ...Array.from(bare, (place) => `the hooks and settings in ${place}`)];
  const workflows = named((repository) =>
    workflowsPushed(repository).map((path) => join(repository.top, path)),
  );
  const shown = workflows.map((path) => relative(cwd, path));
  const notes = {
    ...(runs.length > 0 && { [RUNS_UNCONFINED]: runs }),
    ...(workflows.length > 0 && { [CHANGES_WORKFLOWS]: shown }),
  };
  return {
    request: { ...given, args: { ...args, ...notes } },
    amended(answer) {
      if (answer.kind !== "pass" && answer.kind !== "ask") return answer;
      const leavesWorkspace = showsOnlyPlainCommands(command);
      const input = exec && {
        ...shell,
        command: withShims({ exec, workspace, filters, workflows, leavesWorkspace }, command),
      };
      if (answer.kind === "pass") return input ? { kind: "rewrite", input, unconfined: true } : answer;
      const reason = [
        answer.reason,
        ...sentence("This push changes workflows", shown),
        ...sentence("Git may run the project's code outside the sandbox", runs),
        ...(input && runs.length === 0 ? ["Its first line makes git's hooks run in the sandbox."] : []),
      ];
      return { kind: "ask", reason: reason.join(" "), input };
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

/** The settings that have git run something of the workspace's. A relative path counts whether or not it exists yet. */
function commandsIn({ settings, top }: Repository, workspace: readonly string[]): Repository["settings"] {
  const isInside = (path: string) => placesOf(path, top).some((place) => isExposed(workspace, place));
  const leadsInside = (word: string, at: number) => {
    if (isAbsolute(word) || word.startsWith("~")) return isInside(word);
    // A first word with no slash is looked for on the PATH.
    const isScript = at > 0 && /\.(?:[cm]?[jt]s|py|rb|pl|sh)$/.test(word);
    return isScript || LOOKS_AROUND.test(word) || /^[\w.-]*\/|^\$\{?PWD/.test(word);
  };
  return settings.filter(([key, value]) => {
    // A repository that is reached by its path runs its own hooks.
    if (/^remote\..*\.(?:push)?url$/s.test(key)) return /^[./~]/.test(value) && isInside(value);
    if (/^hook\..*\.command$/s.test(key)) return true;
    const words = value.replace(/(?<!\S)s([/|]).*?\1.*?\1/g, "").match(/[^\s"'`;&|()<>=!]+/g) ?? [];
    return NAMES_A_COMMAND.test(key) && (words.some(leadsInside) || /python[\d.]*["']? +-[mc]/.test(value));
  });
}

/**
 * Finds the git filters to confine. A long-running one cannot be: the sandbox would take git's own writes for
 * the filter's.
 */
function filtersOf(
  repository: Repository,
  workspace: readonly string[],
): [string, Shims["filters"][string]][] {
  const values = new Map(repository.settings);
  const names = commandsIn(repository, workspace).flatMap(
    ([key]) => /^filter\.([^=]*)\.\w+$/.exec(key)?.[1] ?? [],
  );
  const line = (name: string, kind: string) => values.get(`filter.${name}.${kind}`) || "cat";
  return names
    .filter((name) => !values.get(`filter.${name}.process`))
    .map((name) => [name, { clean: line(name, "clean"), smudge: line(name, "smudge") }]);
}

function sentence(start: string, items: readonly string[]): string[] {
  const more = items.length > NAMED_IN_A_PROMPT ? ` and ${items.length - NAMED_IN_A_PROMPT} more` : "";
  const shown = items.slice(0, NAMED_IN_A_PROMPT).map((item) => revealInvisible(JSON.stringify(item)));
  return items.length === 0 ? [] : [`${start}: ${shown.join(", ")}${more}.`];
}
