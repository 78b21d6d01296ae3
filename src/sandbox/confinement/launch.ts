// Brings bubblewrap up, as far as the moment before the command starts.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync, writeFileSync } from "node:fs";
import { Server, Socket } from "node:net";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { bytesOf, rawOf } from "../../core/base/raw-paths.js";
import { SYSTEM_PATH } from "../../core/installation.js";
import { innerRootOf } from "../workspace/placeholders.js";
import type { Found, Launched } from "./backend.js";
import type { Confinement } from "./confinement.js";
import { coveringInherited, type Slot } from "./descriptors.js";
import { HOME, mountsOf } from "./mounts.js";
import { rootPrefix } from "./root.js";
import { type Processor, seccompFilter } from "./seccomp.js";
import { failedToStart, systemProgram } from "./system.js";
import { ownSocketsOnly } from "./unix-sockets.js";

/** Where the run's socket listens, on the sandbox's own loopback. */
export const SOCKET_ORIGIN = "http://127.0.0.1:3128";

const [READY, ARGS, FILTER, INFO, CHANNEL, FIRST_MOUNT] = [3, 4, 5, 6, 7, 8];

/** Extra processes that root's limit also counts: bubblewrap, and the threads of the Node that makes the socket. */
const [OURS, FOR_THE_SOCKET] = [2, 16];

// The socket is made in the sandbox's network and handed out, so no process inside has to relay what it carries.
const HAND_OUT = `const s = require("net").createServer().listen(${new URL(SOCKET_ORIGIN).port}, "127.0.0.1", () =>
  process.send("socket", s, () => process.exit()))`;
const WITH_SOCKET = `env -i NODE_CHANNEL_FD=${CHANNEL} "$0" -e '${HAND_OUT}' </dev/null || exit; `;
const THEN_RUN = `echo >&${READY}; exec ${READY}>&- ${CHANNEL}>&-; exec "$@"`;

/** Starts bubblewrap. `folder` is the sandbox's own, outside it. It throws `no_sandbox` if that does not come up. */
export async function launch(
  confinement: Confinement,
  found: Found & { readonly processor: Processor },
  folder: string,
): Promise<Pick<Launched, "stdin" | "stdout" | "stderr" | "socket" | "pid" | "exited">> {
  const { command, cwd, limits, socket: wantsSocket } = confinement;
  const { loopback, lasting } = found;
  const standIns = found.standIns ?? { mounts: [], env: {} };
  const ownSockets =
    lasting === undefined
      ? undefined
      : ownSocketsOnly([...found.survey.protection.writable, ...found.readable], lasting);
  const [program = "", ...words] = [
    ...rootPrefix(folder, limits.processes + OURS + (wantsSocket ? FOR_THE_SOCKET : 0)),
    ...(loopback?.enter ?? []),
    ...[systemProgram("bwrap"), "--args", String(ARGS), "--"],
    ...["/bin/sh", "-c", (wantsSocket ? WITH_SOCKET : "") + THEN_RUN, process.execPath],
    ...(ownSockets ?? []),
    // No `--data`, which counts what is only reserved: Node 24 reserves 512 MiB for each worker thread.
    ...[systemProgram("prlimit"), `--nproc=${limits.processes + 1}`, "--core=0"],
    ...["--", ...command],
  ];
  const fifos = [join(folder, "stdout"), join(folder, "stderr")];
  // Node's own pipes are sockets, and `> /dev/stderr` cannot open a socket.
  execFileSync(systemProgram("mkfifo"), fifos);
  const mounts = mountsOf(
    found.survey,
    { ...found, folder, cwd: rawOf(cwd), memory: limits.memory },
    FIRST_MOUNT,
  );
  const args = [
    ...[
      "--unshare-all",
      ...(loopback ? ["--share-net"] : []),
      "--unshare-user",
      "--disable-userns",
      "--cap-drop",
      "ALL",
      "--hostname",
      "localhost",
    ],
    ...["--new-session", "--die-with-parent", "--seccomp", String(FILTER), "--info-fd", String(INFO)],
    ...mounts.args,
    ...standIns.mounts
      .flatMap(({ from, at, writable }) => [writable ? "--bind" : "--ro-bind", from, at])
      .map(rawOf),
    ...["--symlink", "/", innerRootOf(folder), "--remount-ro", "/"],
    ...["--chdir", cwd, ...environmentOf({ ...standIns.env, ...loopback?.env, ...confinement.env })].map(
      rawOf,
    ),
  ];
  const [stdout, stderr] = [readerOf(join(folder, "stdout")), readerOf(join(folder, "stderr"))];
  const outputs = fifos.map((fifo) => openSync(fifo, "w"));
  const inputs = [
    fileWith(join(folder, "args"), bytesOf(args.map((arg) => `${arg}\0`).join(""))),
    fileWith(join(folder, "filter"), seccompFilter(found.processor, ownSockets !== undefined)),
  ];
  const stdio: Slot[] = [
    "pipe",
    ...outputs,
    "pipe",
    ...inputs,
    "pipe",
    wantsSocket ? "ipc" : "pipe",
    ...mounts.fds,
  ];
  const child = spawn(program, words, {
    stdio: coveringInherited(stdio),
    env: {},
    cwd: "/",
    // A terminal's Ctrl-C is for us, who then stop the sandbox in good order.
    detached: true,
  });
  for (const fd of [...outputs, ...inputs, ...mounts.fds]) closeSync(fd);
  for (const unused of child.stdio.slice(CHANNEL)) unused?.destroy();
  const exited = new Promise<number>((resolve) => child.on("exit", (code) => resolve(code ?? 137)));
  const socket = wantsSocket ? socketFrom(child) : undefined;
  await once(child, "spawn");
  const [ready, info] = await Promise.all([allOf(child, READY), allOf(child, INFO)]);
  const pid = Number(/"child-pid": *(\d+)/.exec(info)?.[1]);
  if (ready === "" || !(pid > 0) || child.stdin === null) {
    child.kill("SIGKILL");
    stdout.destroy();
    throw failedToStart(await text(stderr));
  }
  child.stdin.on("error", () => {});
  return { stdin: child.stdin, stdout, stderr, socket: await socket, pid, exited };
}

function environmentOf(env: Confinement["env"]): string[] {
  const PATH = [...new Set([dirname(process.execPath), ...SYSTEM_PATH])].join(":");
  const variables = Object.entries({ PATH, HOME, LANG: "C.UTF-8", ...env });
  return ["--clearenv", ...variables.flatMap(([name, value]) => ["--setenv", name, value])];
}

function socketFrom(child: ChildProcess): Promise<Server | undefined> {
  return new Promise((resolve) => {
    child.once("exit", () => resolve(undefined));
    child.once("message", (_, handle) => {
      resolve(handle instanceof Server ? handle : undefined);
      // The sandbox's first process still holds the other end, and nothing more is to come from there.
      setImmediate(() => child.connected && child.disconnect());
    });
  });
}

function readerOf(fifo: string): Readable {
  return new Socket({ fd: openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

function fileWith(path: string, content: Buffer): number {
  writeFileSync(path, content);
  return openSync(path, "r");
}

async function allOf(child: ChildProcess, fd: number): Promise<string> {
  const stream = child.stdio.at(fd);
  return stream instanceof Readable ? text(stream) : "";
}
