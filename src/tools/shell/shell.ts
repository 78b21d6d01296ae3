import { existsSync, statSync } from "node:fs";
import type { Readable } from "node:stream";
import type { ArgumentsOf } from "../../config/built-ins.js";
import { placesOf } from "../../config/places.js";
import { shellLimitsOf } from "../../config/program.js";
import { type ActOptions, type BuiltInContext, type Prepared, textOutcome } from "../../config/toolbox.js";
import type { Grants } from "../../gate/grant.js";
import { isWithin } from "../../gate/protected.js";
import type { Confined, Confinement, Ending } from "../program/confinement.js";
import { startConfined } from "../program/sandbox.js";
import { gitFor } from "./git.js";

/** How much of each end of its output a result holds. */
const KEPT_CHARACTERS = 50_000;

/** Whoever is given a command's streams as they come. */
export interface Onlooker {
  readonly started: (streams: Pick<Confined, "stdin" | "stdout" | "stderr">) => void;
  /** `notes` are in our own words. */
  readonly ended: (status: number, notes: readonly string[]) => void;
}

/** `shell`: one command in the sandbox, with the workspace writable. */
export function prepareShell(
  args: ArgumentsOf<"shell">,
  context: BuiltInContext,
  onlooker?: Onlooker,
): Prepared {
  const { policy, grants } = context;
  const workspace = workspaceOf(grants);
  const isInside = (place: string) => workspace.some((folder) => isWithin(folder, place));
  const { folder } = policy.project;
  const cwd = placesOf(args.cwd ?? ".", isInside(folder) ? folder : (workspace[0] ?? folder)).at(-1) ?? "";
  const isFolder = isInside(cwd) && existsSync(cwd) && statSync(cwd).isDirectory();
  const unreaching = args.network && grants.some(({ hosts }) => hosts.length === 0);
  let changed: (() => readonly string[]) | undefined = () => [];
  return {
    facts: {},
    reads: [...workspace, ...policy.agent.files],
    writes: { folders: workspace, changed: () => changed?.() },
    fault: isFolder
      ? unreaching
        ? "it has no network to give, since its declaration names no hosts"
        : undefined
      : "its working folder is not a folder of the workspace",
    async act(_, options) {
      const git = gitFor(workspace, context.home);
      try {
        const proxy = args.network ? await proxyFor(grants) : undefined;
        const { declaration } = policy.agent;
        const confined = await startConfined({
          command: [existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh", "-c", "--", args.command],
          cwd,
          writable: workspace,
          readable: policy.agent.files,
          home: context.home,
          hidden: [],
          inUse: context.inUse(),
          standIns: git.standIns,
          env: { ...proxy?.env, ...declaration.env },
          limits: { ...shellLimitsOf(declaration), time: options.timeout },
          socket: proxy !== undefined,
        });
        changed = undefined;
        const closeProxy = confined.socket && proxy?.serve(confined.socket);
        const { ending, output } = await attended(confined, options, onlooker).finally(closeProxy);
        const history = await git.takeBack();
        changed = () => [...ending.changed(), ...history.changed];
        const notes = [...notesOn(ending), ...history.notes];
        onlooker?.ended(ending.status, notes);
        return textOutcome(
          [output, ...notes, `exit status ${ending.status}`].join("\n"),
          ending.status !== 0,
        );
      } finally {
        await git.clear();
      }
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
    import("../program/proxy.js"),
    import("../program/declared.js"),
  ]);
  const admit = declaredConnections(grants);
  return {
    env: PROXY_VARIABLES,
    serve: (socket: NonNullable<Confined["socket"]>) => serveProxy(socket, { admit }),
  };
}

async function attended(confined: Confined, { signal }: ActOptions, onlooker: Onlooker | undefined) {
  if (onlooker) onlooker.started(confined);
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

function notesOn({ stopped, setAside }: Ending): string[] {
  const why = stopped === "asked" ? "it was stopped" : `it was stopped at its limit on ${stopped}`;
  return [
    ...(stopped ? [why] : []),
    ...setAside.map(({ from, to }) => `${from} is a protected name, so it is now ${to}`),
  ];
}
