import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { API_SOCKET, callApi, checkVsock, helperBehind, USUAL_VSOCK } from "./microvm.js";
import { type Backend, notSealed } from "./monitor.js";

const output = z.object({ mode: z.string() }).nullish();

/** The parts of `VmConfig` that say what a guest can reach. */
const configuration = z.looseObject({
  net: z.array(z.unknown()).nullish(),
  disks: z.array(z.object({ readonly: z.boolean().nullish() })).nullish(),
  pmem: z.array(z.object({ discard_writes: z.boolean().nullish() })).nullish(),
  vsock: z.object({ socket: z.string() }).nullish(),
  serial: output,
  console: output,
  debug_console: output,
});

/** Devices through which a guest reaches the host's files, hardware or programs. */
const SHARING = ["fs", "devices", "user_devices", "vdpa", "generic_vhost_user", "tpm", "ivshmem"];

/** The monitor's terminal is /dev/null. */
const DISCARDED = ["Off", "Null", "Tty"];

/** Cloud Hypervisor. Restoring creates a snapshot's devices, so they are checked in its `config.json` first. */
export function cloudHypervisor(folder: string, vsock = USUAL_VSOCK): Backend {
  const config = join(folder, "config.json");
  return {
    program: "cloud-hypervisor",
    args: ["--api-socket", API_SOCKET],
    files: [config, join(folder, "state.json"), join(folder, "memory-ranges")],
    needsKvm: true,
    vsock,
    async restore(monitor) {
      const saved = configuration.parse(JSON.parse(await readFile(config, "utf8")));
      checkDevices(saved);
      checkVsock(saved.vsock?.socket, vsock);
      // It takes what follows `file://` as a path, and decodes nothing.
      await callApi(monitor, "PUT", "/api/v1/vm.restore", { source_url: `file://${folder}` });
      await callApi(monitor, "PUT", "/api/v1/vm.resume");
      return helperBehind(monitor, vsock);
    },
  };
}

function checkDevices(saved: z.output<typeof configuration>): void {
  if (saved.net?.length) throw notSealed("a network device");
  if (saved.disks?.some((disk) => !disk.readonly) || saved.pmem?.some((disk) => !disk.discard_writes))
    throw notSealed("a writable disk");
  const shared = SHARING.find((kind) => [saved[kind] ?? []].flat().length > 0);
  if (shared) throw notSealed(`a device that it shares with the host (${shared})`);
  if (
    [saved.serial, saved.console, saved.debug_console].some((port) => port && !DISCARDED.includes(port.mode))
  )
    throw notSealed("a console that writes to the host");
}
