import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import crossSpawn from "cross-spawn";
import type { Launch } from "../../config/integration.js";
import { SYSTEM_PATH } from "../../core/installation.js";

/** How long a server has to end by itself once its input is closed. */
export const GRACE = 500;
const STDERR_KEPT = 2000;
const TASKKILL = `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\taskkill.exe`;

// A shell script that waits on a pipe, which closes when we stop the server or are killed. It then kills the
// server's process group and, where there is a /proc, any process that left the group but still has its
// marker variable.
const REAPER = `
read _
kill -TERM "-$1"
tries=0
while [ $((tries += 1)) -le 10 ] && kill -0 "-$1"; do sleep 0.05; done
kill -KILL "-$1"
for file in $(grep -lszxF "MASTBOUND_FAMILY=$2" /proc/[0-9]*/environ); do
  file=\${file#/proc/}
  kill -KILL "\${file%/environ}"
done`;

/** A server's process. Neither it nor its descendants outlive this one. */
export interface Child {
  readonly stdin: Writable;
  readonly stdout: Readable;
  /** Settles when it has exited, for whatever reason. */
  readonly exited: Promise<unknown>;
  /** The end of what it wrote to standard error. For the operator, and never for the model. */
  readonly stderr: () => string;
  readonly stop: () => Promise<void>;
  /** There is none on Windows. */
  readonly family?: Family;
}

/** The processes of a server that is not confined. */
export interface Family {
  /** The id of a process that outlives all of them. */
  readonly reaper: number;
  /** Sends a signal to each of them. */
  readonly signal: (signal: "SIGSTOP" | "SIGCONT" | "SIGKILL") => void;
}

/** Starts a stdio server, with a minimal environment and what its config adds. */
export async function startChild({
  command,
  args,
  env,
  cwd,
}: Extract<Launch, { kind: "stdio" }>): Promise<Child> {
  const family = randomUUID();
  const posix = process.platform !== "win32";
  const child = crossSpawn(command, [...args], {
    cwd,
    env: { ...getDefaultEnvironment(), ...env, MASTBOUND_FAMILY: family },
    detached: posix,
    windowsHide: true,
  });
  const reaper = posix && child.pid !== undefined ? startReaper(child.pid, family) : undefined;
  await once(child, "spawn");
  const { stdin, stdout, stderr } = child;
  if (!stdin || !stdout || !stderr) throw new Error("it has no standard streams");

  stdin.on("error", () => {});
  const exited = exitOf(child);
  let stopping: Promise<void> | undefined;
  const stop = async () => {
    if (!reaper) await exitOf(spawn(TASKKILL, ["/pid", String(child.pid), "/t", "/f"], { stdio: "ignore" }));
    stdin.end();
    await Promise.race([exited, sleep(GRACE)]);
    await reaper?.end();
    stdout.destroy();
    stderr.destroy();
  };
  return {
    stdin,
    stdout,
    exited,
    stderr: tailOf(stderr),
    stop: () => (stopping ??= stop()),
    family: reaper?.family,
  };
}

/** Reads a stream, and returns the end of what has come so far. */
export function tailOf(stream: Readable): () => string {
  let tail = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    tail = (tail + text).slice(-STDERR_KEPT);
  });
  return () => tail;
}

function startReaper(group: number, family: string): { family: Family; end: () => Promise<unknown> } {
  const reaper = spawn("/bin/sh", ["-c", REAPER, "mastbound-reaper", String(group), family], {
    stdio: ["pipe", "ignore", "ignore"],
    cwd: "/",
    env: { PATH: SYSTEM_PATH.join(":") },
    detached: true,
  });
  const exited = exitOf(reaper);
  reaper.stdin.on("error", () => {});
  return {
    family: { reaper: reaper.pid ?? process.pid, signal: (signal) => signalFamily(group, family, signal) },
    end() {
      reaper.stdin.end();
      return exited;
    },
  };
}

/** Signals a process group, and the group of each process that left it but has its marker variable. */
function signalFamily(group: number, family: string, signal: NodeJS.Signals): void {
  const signalled = new Set<number>();
  // One that had no signal yet may have started another meanwhile.
  for (let next = [group]; next.length > 0; next = groupsOf(family).filter((id) => !signalled.has(id))) {
    for (const id of next) {
      signalled.add(id);
      unlessEnded(() => process.kill(-id, signal));
    }
  }
}

function groupsOf(family: string): number[] {
  const pids = process.platform === "linux" ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
  const read = (pid: string, file: string) =>
    unlessEnded(() => readFileSync(`/proc/${pid}/${file}`, "latin1")) ?? "";
  return pids
    .filter((pid) => read(pid, "environ").includes(`MASTBOUND_FAMILY=${family}`))
    .map((pid) => Number(/^.*\) \S+ \d+ (\d+)/s.exec(read(pid, "stat"))?.[1]))
    .filter((id) => id > 1);
}

/** Returns undefined if the process has ended, or is another user's. */
function unlessEnded<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

function exitOf(child: ChildProcess): Promise<unknown> {
  return new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
}
