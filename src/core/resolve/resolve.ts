import { join } from "node:path";
import { NESTING_LEVELS, nestsDeeperThan, tooDeep } from "../base/limits.js";
import type { CallRequest } from "../call/request.js";
import type { Call } from "../gate/call.js";
import { isFetch, isShell } from "../gate/capabilities.js";
import { extended } from "../gate/extended.js";
import { valuesAt } from "../gate/fields.js";
import { changesFiles } from "../gate/flow.js";
import { type Grants, isUnknownTool, LOCAL, labelIn } from "../gate/grant.js";
import { type Json, type JsonObject, own } from "../gate/json.js";
import { effectsOf, type Label } from "../gate/label.js";
import { argumentRules } from "../gate/permits/constraints.js";
import { ANY_DECLARATION, strictest } from "../gate/protected.js";
import { runsWorkspaceCode, UNCONFINED_SHELL } from "../gate/unconfined.js";
import type { Setting } from "../grants/agent.js";
import type { Use } from "../ledger.js";
import type { Policy } from "../ports.js";
import { webAddress } from "./addresses.js";
import { placesWritten, withAlsoWritten } from "./also-written.js";
import { type Disk, filesOf, isFileUrl, withPaths } from "./files.js";
import { classMentioned, secludedMentioned } from "./mentions.js";
import { placesOf } from "./places.js";
import { readingsOf } from "./readings.js";
import { readShellLine } from "./shell-line.js";
import { definitionIn, functionHost, homeOf, hostOf, pinOf, READ_RESOURCE } from "./tools.js";
import { LONGEST_URL, webTarget } from "./web.js";

/** Where a tool is (its host and folders) and whether it is pinned, as known without starting its integration. */
export interface ToolLocation {
  readonly disk: Disk;
  readonly host?: string;
  readonly unpinned?: boolean;
  /** Arguments that name local files, whatever the label says. */
  readonly paths?: readonly string[];
  /** Given for a tool on this machine with no label, or a guessed one: the folders where its paths may start. */
  readonly unknownRoots?: readonly string[];
  /** Whether its server, or its function, runs on this machine, outside the sandbox. */
  readonly isUnconfined?: boolean;
}

/** Step 1: looks up every fact that the rules need. It starts no integration. */
export function resolveCall(
  request: CallRequest,
  grants: Grants,
  { disk, host, unpinned, paths = [], unknownRoots, isUnconfined }: ToolLocation,
  locate = filesOf,
  places = placesOf,
): Call {
  const labels = grants.flatMap((grant) => labelIn(grant, request) ?? []);
  const names = [...new Set([...paths, ...labels.flatMap((label) => label.paths)])];
  const changes = labels.some((label) => changesFiles(effectsOf(label, request.args)));
  const [label] = labels;
  const urls = label?.urls ?? [];
  const args = withPaths(
    request.args,
    urls,
    (text) => (text.length <= LONGEST_URL && webAddress(text)) || text,
  );
  const runsCode = (label: Label) =>
    !label.sandboxed && runsWorkspaceCode({ ...request, host }, effectsOf(label, args));
  const files = withAlsoWritten(locate(args, names, disk, changes), labels, args, (path) =>
    locate({ path }, ["path"], disk, changes),
  );
  return extended(request, {
    args,
    host,
    ...(isFetch(request) && targetFacts(args.url)),
    ...(request.name === UNCONFINED_SHELL && { commands: literalCommands(args.command) }),
    ...(isUnconfined && labels.some(runsCode) && { startsCommand: true }),
    unpinned,
    files: [...files, ...(isUnknownTool(grants[0], request) ? secludedMentioned(args, disk, locate) : [])],
    ...(unknownRoots &&
      label && {
        proposes: strictest(
          unknownRoots.map((base) => classMentioned(args, label, changes, { ...disk, base }, locate)),
        ),
      }),
    readings: readingsOf(
      { ...request, args },
      argumentRules(grants),
      disk.base,
      placesWritten(files, places),
      urls,
    ),
  });
}

/** What a call would do with files, if anything. Only its labels and arguments are looked at. */
export function fileUseOf(request: CallRequest, grants: Grants, { project }: Policy): Use | undefined {
  const labels = grants.flatMap((grant) => labelIn(grant, request) ?? []);
  const { args } = request;
  if (isShell(request) && labels.length > 0) return "changes";
  const names = labels.flatMap((label) => label.paths);
  if (names.length > 0 && nestsDeeperThan(args, NESTING_LEVELS)) throw tooDeep("the call");
  const hasFileUri = namesFile(args.uri) || namesFile(args.url);
  if (!hasFileUri && names.every((name) => valuesAt(args, name).length === 0)) {
    // A local server's tool may change files that it does not name, as `git_checkout` does.
    const isLocal =
      request.kind === "tool" && homeOf(project, request.name) && hostOf(project, request.name) === LOCAL;
    return isLocal && labels.some((label) => effectsOf(label, args).includes("write_workspace"))
      ? "changes"
      : undefined;
  }
  return labels.some((label) => changesFiles(effectsOf(label, args))) ? "changes" : "reads";
}

/** The definition that a person approved for this call's tool, if there is one. */
export function pinnedDefinition({ project }: Policy, request: CallRequest): JsonObject | undefined {
  if (request.kind !== "tool") return undefined;
  // A function of the caller's own has no definition but its name, which a person wrote in the declaration.
  if (functionHost(project, request.name) !== undefined) return { name: request.name };
  const home = homeOf(project, request.name);
  const pin = home && pinOf(project, home.integration);
  return pin && definitionIn(pin, home.name, request.args);
}

/** Where a project's tool is. `home` is the state folder. */
export function toolLocationIn(policy: Policy, request: CallRequest, home: string): ToolLocation {
  const found = request.kind === "tool" ? homeOf(policy.project, request.name) : undefined;
  // A browser sent to a `file:` URL reads that file, and so does a server that is asked for a `file:` resource.
  const address = found?.name === READ_RESOURCE ? "uri" : "url";
  const label = policy.project.labels.get(request.name);
  const isUnknown = found?.integration.runsHere && (label === undefined || label.guessed);
  const readsLocalFile = found !== undefined && namesFile(request.args[address]);
  return {
    disk: {
      base: found?.integration.base ?? policy.project.folder,
      workspace: policy.project.workspace,
      home,
      inUse: () => filesInUse(policy),
    },
    host: request.kind === "tool" ? hostOf(policy.project, request.name) : undefined,
    unpinned: request.kind === "tool" && pinnedDefinition(policy, request) === undefined,
    paths: readsLocalFile && found.integration.runsHere ? [address] : [],
    isUnconfined: found
      ? found.integration.runsHere && !found.integration.isConfined
      : functionHost(policy.project, request.name) === LOCAL,
    unknownRoots: isUnknown
      ? [...new Set([found.integration.base, ...found.integration.roots()])]
      : undefined,
  };
}

/** Returns a tool's location from its declaration alone, for use when there is no project. */
export function declaredToolLocation(
  grants: Grants,
  request: CallRequest,
  { folder }: Setting,
  home: string,
): ToolLocation {
  return {
    disk: {
      base: folder,
      workspace: grants[0].workspace,
      home,
      inUse: () => [join(folder, "agents", ANY_DECLARATION)],
    },
    host: own(grants[0].tools, request.name)?.host,
  };
}

function targetFacts(url: Json | undefined): Pick<Call, "host" | "secure"> {
  const { host, secure } = webTarget(url) ?? {};
  return { host, secure };
}

function literalCommands(line: Json | undefined): Call["commands"] {
  const parsed = typeof line === "string" ? readShellLine(line) : undefined;
  return parsed?.isLiteral ? parsed.commands : undefined;
}

function namesFile(value: Json | undefined): boolean {
  return typeof value === "string" && isFileUrl(value);
}

/** The files that a project and its agent run on. */
export function filesInUse({ project, agent }: Policy): string[] {
  return [...project.inUse(), agent.file, ...agent.files];
}
