import type { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { shellWord } from "../../platform/shell.js";
import { GuestLine } from "./lines.js";
import { type Backend, notRestored } from "./monitor.js";

/** The memory of the example image, in MiB. */
const USUAL_MEMORY = 768;

/** The names of QEMU's sockets in the monitor's folder. */
export const SOCKETS = { control: "qmp.sock", helper: "helper.sock" } as const;

const POLL = 20;

const qmpMessage = z.object({
  return: z.object({ status: z.string().optional() }).optional(),
  error: z.object({ desc: z.string() }).optional(),
});

/** Runs one QMP command, and returns the `status` in its answer, if there is one. */
export type Qmp = (execute: string, args?: object) => Promise<string | undefined>;

/** QEMU, under software emulation. `folder` holds the image and its saved state. */
export function qemu(folder: string, memory = USUAL_MEMORY): Backend {
  const state = join(folder, "state");
  return {
    program: "qemu-system-x86_64",
    args: [...machineOf(folder, memory), "-S", "-incoming", `exec:cat ${shellWord(state)}`],
    files: [state, ...["kernel", "initrd", "root.img"].map((name) => join(folder, name))],
    needsKvm: false,
    async restore(monitor) {
      const line = new GuestLine(await monitor.connect(SOCKETS.helper));
      const control = await monitor.connect(SOCKETS.control);
      const qmp = await qmpOn(control);
      while ((await qmp("query-status")) === "inmigrate") await sleep(POLL);
      await qmp("cont");
      // A guest can cause events, which nobody would read.
      control.destroy();
      return line;
    },
  };
}

/** The whole machine, which must be the same when it is saved and when it is restored. It has no network device. */
export function machineOf(folder: string, memory: number): string[] {
  // In an option's value, a comma is written twice.
  const disk = join(folder, "root.img").replaceAll(",", ",,");
  return [
    ["-accel", "tcg", "-M", "q35", "-m", String(memory)],
    ["-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot", "-sandbox", "on"],
    ["-kernel", join(folder, "kernel"), "-initrd", join(folder, "initrd")],
    ["-append", "root=/dev/vda ro init=/sbin/cell-init panic=-1 quiet"],
    ["-drive", `file=${disk},format=raw,if=virtio,readonly=on`],
    ["-chardev", `socket,id=helper,path=${SOCKETS.helper},server=on,wait=off`],
    ["-device", "virtio-serial-pci", "-device", "virtserialport,chardev=helper"],
    ["-qmp", `unix:${SOCKETS.control},server=on,wait=off`],
  ].flat();
}

/** Opens the QEMU Machine Protocol on a socket. */
export async function qmpOn(socket: Socket): Promise<Qmp> {
  const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  const qmp: Qmp = async (execute, args) => {
    socket.write(`${JSON.stringify({ execute, arguments: args })}\n`);
    // The greeting and events come between answers.
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = qmpMessage.parse(JSON.parse(line.value));
      if (message.error) throw notRestored(message.error.desc);
      if (message.return) return message.return.status;
    }
    throw new Error("QEMU closed its control socket");
  };
  await qmp("qmp_capabilities");
  return qmp;
}
