import { existsSync, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { shellLimitsOf } from "../../config/program.js";
import type { Grants } from "../../core/gate/grant.js";
import { isWithin } from "../../core/gate/protected.js";
import { type ActOptions, type Prepared, textOutcome } from "../../core/ports.js";
import { placesOf } from "../../core/resolve/places.js";
import type { Confined, Confinement, ProgramExit } from "../../sandbox/confinement/confinement.js";
import { commandsId, conversationFolder } from "../../sandbox/confinement/conversation-folder.js";
import { startConfined } from "../../sandbox/confinement/sandbox.js";
import { repositoriesOutside } from "../../sandbox/git/layout.js";
import { serveGit } from "../../sandbox/git/service.js";
import { surroundingsOf } from "../../sandbox/workspace/protection.js";
import { type Installs, installsFor } from "../installs/installs.js";
import type { BuiltInContext } from "../ports.js";
import { sandboxCause } from "./causes.js";
import { shellFor } from "./command-line.js";
import { Proposals } from "./proposals.js";
import { toolchainAccess } from "./toolchains.js";

/** How much of each end of its output a result holds. */
const KEPT_CHARACTERS = 50_000;

/** The status of a command that the gate stopped, as `env` has it for one that may not be run. */
export const NOT_LET_THROUGH = 126;

/**
 * The editor for git. Nobody is there to type, so git keeps its default message. Any other editor setting
 * overrides this.
 */
const NO_EDITOR = { EDITOR: "true" };

const LEFT_RUNNING =
  "what it left running was stopped. To keep a server running, send it as a command of its own, in the background and without `&`";

const STOPPED: Readonly<Record<NonNullable<ProgramExit["stopped"]>, string>> = {
  asked: "it was stopped",
  time: "it was stopped at its limit on time",
  memory: "it was stopped at its limit on memory",
  output: "it was stopped at its limit on output",
  settings_changed: "it was stopped because a settings file changed while it ran. It can be run again",
  settings_made: "it was stopped because it kept making settings files",
};

/** Receives a command's streams while it runs, and its exit status. */
export interface CommandListener {
  readonly started: (streams: Pick<Confined, "stdin" | "stdout" | "stderr">) => void;
  readonly ended: (ending: CommandEnd) => void;
}

/** How a command ended. */
interface CommandEnd {
  readonly status: number;
  /** They quote no untrusted text. */
  readonly notes: readonly string[];
  /** Whether the sandbox was the cause of a failure, and no question about that is with the person. */
  readonly needsOutside: boolean;
  /** The folder that its shell ended in, if it may have moved. It is empty for one outside the workspace. */
  readonly cwd?: string;
}

/** `shell`: one command in the sandbox, with the workspace writable. */
export function prepareShell(
  args: { command: string; cwd?: string; network?: true },
  context: BuiltInContext,
  listener?: CommandListener,
): Prepared {
  const { policy, grants } = context;
  const workspace = workspaceOf(grants);
  const isInside = (place: string) => workspace.some((folder) => isWithin(folder, place));
  const { folder } = policy.project;
  const cwd = placesOf(args.cwd ?? ".", isInside(folder) ? folder : (workspace[0] ?? folder)).at(-1) ?? "";
  const isFolder = isInside(cwd) && existsSync(cwd) && statSync(cwd).isDirectory();
  const unreaching = args.network && grants.some(({ hosts }) => hosts.length === 0);
  const readable = [...policy.agent.files, ...repositoriesOutside(workspace)];
  let changed: (() => readonly string[]) | undefined = () => [];
  let installs: Installs | undefined;
  const shared = context.scan && { scan: context.scan, since: performance.now() };
  return {
    facts: {},
    reads: [...workspace, ...readable],
    writes: { folders: workspace, changed: () => changed?.(), heard: () => installs?.marks },
    fault: isFolder
      ? unreaching
        ? "it has no network to give, since its declaration names no hosts"
        : undefined
      : "its working folder is not a folder of the workspace",
    async act(_, options) {
      const proposals = new Proposals({
        command: args.command,
        cwd,
        home: context.home,
        configFile: policy.project.file,
        submit: options.submit,
      });
      const proxy = args.network ? await proxyFor(grants) : undefined;
      const installer = { command: args.command, cwd, workspace, context, submit: options.submit };
      installs = proxy ? undefined : await installsFor(installer);
      const { declaration, toolchains } = policy.agent;
      const tools = toolchainAccess(toolchains);
      const shell = shellFor(args.command);
      const id = commandsId(context.session, { agent: policy.agent.grant.agent, workspace });
      const confined = await startConfined({
        command: shell.words,
        cwd,
        writable: workspace,
        readable,
        home: context.home,
        toolchains,
        hidden: tools.hidden,
        brief: true,
        shared,
        inUse: context.inUse(),
        standIns(survey, sandbox) {
          proposals.around = surroundingsOf(survey.protection);
          const git = serveGit(survey, sandbox, proposals);
          return installs ? { env: {}, ...git, mounts: [...(git?.mounts ?? []), installs.mount] } : git;
        },
        env: { ...NO_EDITOR, ...tools.env, ...proxy?.env, ...declaration.env },
        limits: { ...shellLimitsOf(declaration), time: options.timeout },
        socket: proxy !== undefined,
        conversation: { id, services: installs ? [installs.service] : [] },
      });
      changed = undefined;
      proposals.confined = confined;
      options.onSandbox?.(confined.suspend);
      const closeProxy = confined.socket && proxy?.serve(confined.socket);
      const { ending, output } = await attended(confined, options, listener).finally(closeProxy);
      const stopped = proposals.isStopped ? undefined : ending.stopped;
      await proposals.offer(ending.setAside);
      changed = () => [...ending.changed(), ...proposals.written];
      const status = proposals.isStopped ? NOT_LET_THROUGH : ending.status;
      const { cwd: last, leftRunning } = shell.report(conversationFolder(context.home, id));
      const given = [...workspace, ...policy.agent.files, ...toolchains];
      // Once the person has a question, the model is shown no second way to the same end.
      const cause =
        stopped || proposals.isStopped || installs?.isWithPerson
          ? undefined
          : sandboxCause({ ...ending, output, given, path: process.env.PATH });
      const notes = [
        stopped && STOPPED[stopped],
        leftRunning && LEFT_RUNNING,
        cause,
        ...proposals.notes,
        ...(installs?.notes ?? []),
      ].filter((note) => typeof note === "string");
      const wasNotServed = status !== 0 && installs?.isWithPerson === false && installs.notes.size > 0;
      const needsOutside = proposals.isStopped
        ? !proposals.isWithPerson
        : cause !== undefined || wasNotServed;
      listener?.ended({ status, notes, needsOutside, cwd: last && (isInside(last) ? last : "") });
      return textOutcome(
        [output, ...notes, `exit status ${status}`].join("\n"),
        status !== 0,
        installs && [...installs.read],
      );
    },
  };
}

/** The folders that every grant covers. */
function workspaceOf(grants: Grants): Confinement["writable"] {
  const covered = (place: string) =>
    grants.every(({ workspace }) => workspace.some((folder) => isWithin(folder, place)));
  return [...new Set(grants.flatMap(({ workspace }) => workspace))].filter(covered);
}

async function proxyFor(grants: Grants) {
  const [{ PROXY_VARIABLES, serveProxy }, { declaredConnections }] = await Promise.all([
    import("../../sandbox/network/proxy.js"),
    import("../../sandbox/network/declared.js"),
  ]);
  const admit = declaredConnections(grants);
  return {
    env: PROXY_VARIABLES,
    serve: (socket: NonNullable<Confined["socket"]>) => serveProxy(socket, { admit }),
  };
}

async function attended(confined: Confined, { signal }: ActOptions, listener: CommandListener | undefined) {
  if (listener) listener.started(confined);
  else confined.stdin.end();
  signal?.addEventListener("abort", confined.stop);
  if (signal?.aborted) confined.stop();
  try {
    const [ending, output] = await Promise.all([confined.ended, endsOf([confined.stdout, confined.stderr])]);
    return { ending, output };
  } finally {
    signal?.removeEventListener("abort", confined.stop);
  }
}

/** The start and the end of all that the streams give, in the order in which it comes. */
async function endsOf(streams: readonly Readable[]): Promise<string> {
  let [start, end, length] = ["", "", 0];
  const read = (stream: Readable) => {
    const decoder = new TextDecoder();
    stream.on("data", (chunk: Buffer) => {
      const text = decoder.decode(chunk, { stream: true });
      const room = KEPT_CHARACTERS - start.length;
      length += text.length;
      start += text.slice(0, room);
      end += text.slice(room);
      if (end.length > 2 * KEPT_CHARACTERS) end = end.slice(-KEPT_CHARACTERS);
    });
    return new Promise((closed) => stream.once("close", closed));
  };
  await Promise.all(streams.map(read));
  end = end.slice(-KEPT_CHARACTERS);
  const cut = length - start.length - end.length;
  return `${start}${cut > 0 ? `\n(${cut} characters left out)\n` : ""}${end}`.toWellFormed();
}
