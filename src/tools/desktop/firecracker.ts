import { z } from "zod";
import { API_SOCKET, callApi, checkVsock, helperBehind, USUAL_VSOCK } from "./microvm.js";
import { type Backend, notSealed } from "./monitor.js";

/** The parts of `FullVmConfiguration` that say what a guest can reach. */
const configuration = z.object({
  "network-interfaces": z.array(z.unknown()),
  drives: z.array(z.object({ is_read_only: z.boolean().nullish() })),
  pmem: z.array(z.object({ read_only: z.boolean().nullish() })).nullish(),
  vsock: z.object({ uds_path: z.string() }).nullish(),
});

/** Firecracker, without its jailer. The snapshot is loaded paused, and resumed only once its devices are known. */
export function firecracker(state: string, memory: string, vsock = USUAL_VSOCK): Backend {
  return {
    program: "firecracker",
    args: ["--api-sock", API_SOCKET],
    files: [state, memory],
    needsKvm: true,
    vsock,
    async restore(monitor) {
      await callApi(monitor, "PUT", "/snapshot/load", {
        snapshot_path: state,
        mem_backend: { backend_type: "File", backend_path: memory },
        resume_vm: false,
      });
      const loaded = configuration.parse(JSON.parse(await callApi(monitor, "GET", "/vm/config")));
      if (loaded["network-interfaces"].length > 0) throw notSealed("a network device");
      if (loaded.drives.some((drive) => !drive.is_read_only) || loaded.pmem?.some((disk) => !disk.read_only))
        throw notSealed("a writable disk");
      checkVsock(loaded.vsock?.uds_path, vsock);
      await callApi(monitor, "PATCH", "/vm", { state: "Resumed" });
      return helperBehind(monitor, vsock);
    },
  };
}
