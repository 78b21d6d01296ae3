import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { endRun } from "../../src/core/sessions/runs.js";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { ADMIN, guarded } from "../support/guarded.js";
import { CHECKOUT, scratch } from "../support/project.js";
import { textOf } from "../support/site.js";

const ACTS = ["desktop_press", "desktop_type", "desktop_key"];
export const CAPABILITIES = ["desktop_read", ...ACTS];
export const WIDEST_PERMIT = { tools: ACTS, args: "any", may_carry: "any" };

/** A guard for an agent that holds the desktop, with the permit that lifts the most. */
export async function desk({ cell, files = {} }, declaration = {}, env = {}) {
  const world = await guarded({
    files,
    env,
    settings: { cell },
    declaration: { capabilities: CAPABILITIES, permits: [WIDEST_PERMIT], ...declaration },
  });
  const start = async (parts = {}) => {
    const { ledger, policy, time } = world;
    const session = await startSession(ledger, ownerOf(policy(), ADMIN.name), time.now);
    const run = await nextRun(ledger, session.id, policy(), { starter: ADMIN }, time.now);
    const seat = world.seat({ starter: ADMIN, run }, parts);
    const end = () =>
      ledger.inSession(session.id, async (locked) =>
        endRun(locked, await locked.run(run.id), "done", time.now),
      );
    const approve = async (held) => {
      await world.answer(held);
      return seat.guard.call({ approval: held.approval });
    };
    return { ...seat, end, approve, read: async () => textOf(await seat.call("desktop_read")) };
  };
  return { ...world, start };
}

/** The reference of the first line of an outline that starts with this. */
export function refOf(outline, start) {
  const ref = [...outline.matchAll(/\[(\S+)\] (.*)/g)].find(([, , line]) => line.startsWith(start))?.[1];
  expect(ref, `${start} in\n${outline}`).toBeDefined();
  return ref;
}

/** Settings and files for a stand-in whose guest is whatever listens at `guest`. `devices` changes its snapshot. */
export function standIn(backend, guest, devices = {}) {
  const log = join(scratch(), "log");
  const binary = join(CHECKOUT, "test/desktop/stand-in.js");
  const logged = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  const seen = {
    resumed: () => logged().filter((line) => line === "resumed").length,
    running: () => logged().filter(isRunning).length,
  };
  if (backend === "firecracker") {
    const drives = [{ drive_id: "root", is_root_device: true, is_read_only: true }];
    const config = {
      drives,
      "network-interfaces": [],
      vsock: { guest_cid: 3, uds_path: "./vsock.sock" },
      ...devices,
    };
    const files = { "vm/state": JSON.stringify({ guest, log, config }), "vm/memory": "" };
    return { ...seen, files, cell: { backend, binary, snapshot: "vm/state", memory: "vm/memory" } };
  }
  const config = {
    payload: { kernel: "kernel" },
    disks: [{ path: "root.img", readonly: true }],
    net: null,
    serial: { mode: "Null" },
    vsock: { cid: 3, socket: "vsock.sock" },
    ...devices,
  };
  const files = {
    "my vm/config.json": JSON.stringify(config),
    "my vm/state.json": JSON.stringify({ guest, log }),
    "my vm/memory-ranges": "",
  };
  return { ...seen, files, cell: { backend, binary, snapshot: "my vm" } };
}

/** A process that has ended stays listed until it is reaped. */
export function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const element = (depth, role, name, more = {}) => ({
  id: `${role}/${name}`,
  depth,
  role,
  name,
  states: [],
  ...more,
});

/** A guest that shows `elements`, and lists its `acts`. Setting `say` makes it answer as it likes. */
export async function scriptedGuest() {
  const guest = {
    path: join(scratch(), "guest.sock"),
    acts: [],
    say: undefined,
    elements: [
      element(0, "frame", "Mail"),
      element(1, "menu", "File"),
      element(1, "panel", "Reply"),
      element(2, "text", "Body", { text: "Dear Ann", states: ["editable"] }),
      element(2, "push button", "Send"),
    ],
  };
  const server = createServer((socket) => {
    const lines = createInterface({ input: socket }).on("error", () => {});
    socket.on("error", () => {});
    lines.on("line", (line) => {
      if (guest.say) return guest.say(socket);
      const request = JSON.parse(line);
      if (request.op !== "read") guest.acts.push(request);
      const reply = request.op === "read" ? { elements: guest.elements, cut: false } : { done: true };
      socket.write(`${JSON.stringify(reply)}\n`);
    });
  });
  await once(server.listen(guest.path), "listening");
  onTestFinished(() => void server.close());
  return guest;
}

/** Starts a program in a process group of its own, all of which is ended with the test. */
export function startGroup(command, args, env, cleanUp = onTestFinished) {
  const child = spawn(command, args, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  cleanUp(async () => {
    process.kill(-child.pid, "SIGTERM");
    await exited;
  });
  return child;
}

/** The option for a bus at `FOLDER/bus` that starts none of this machine's services. */
export function privateBus(folder, more = "") {
  const policy =
    '<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>';
  writeFileSync(
    join(folder, "bus.conf"),
    `<busconfig><listen>unix:path=${folder}/bus</listen>${policy}${more}</busconfig>`,
  );
  return `--config-file=${folder}/bus.conf`;
}
