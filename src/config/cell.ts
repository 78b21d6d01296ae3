import { resolve } from "node:path";
import { z } from "zod";
import { complaint } from "./explain.js";
import { keyed, scalarText, word } from "./values.js";

const SIZE = /^([1-9]\d{0,5}) ?(?:([MG])(?:i?B)?)?$/i;

/** The `cell` section of `mastbound.yaml`. */
export const cellSchema = keyed({
  backend: word(["qemu", "firecracker", "cloud-hypervisor"]).describe("What runs the microVM."),
  binary: z.string().min(1).optional().describe("Its program. By default, the usual name on the PATH."),
  snapshot: z.string().min(1).describe("The snapshot's folder or, for Firecracker, its state file."),
  memory: scalarText
    .optional()
    .describe("For QEMU, the size that the snapshot was made with. For Firecracker, its memory file."),
  vsock: z
    .string()
    .min(1)
    .optional()
    .describe("For Firecracker and Cloud Hypervisor, the vsock socket's path as the snapshot has it."),
}).superRefine(({ backend, memory, vsock }, context) => {
  const complain = (key: string, cause: string, fix: string) =>
    context.addIssue({ code: "custom", path: [key], message: complaint(cause, fix) });
  if (backend === "qemu" && memory !== undefined && mebibytesIn(memory) === undefined)
    complain("memory", "is not a size", "Write it as 768M or 2G.");
  if (backend === "qemu" && vsock !== undefined) complain("vsock", "does not go with qemu", "Remove it.");
  if (backend === "firecracker" && memory === undefined)
    complain("backend", "firecracker also needs memory", "Add memory, with the snapshot's memory file.");
  if (backend === "cloud-hypervisor" && memory !== undefined)
    complain("memory", "does not go with cloud-hypervisor", "Remove it: the snapshot's folder holds it.");
});

/** The `cell` section, checked. */
export type CellSettings = z.output<typeof cellSchema>;

/** The files and folders that a cell is started from. No tool may change them. */
export function cellFiles(cell: CellSettings | undefined, folder: string): string[] {
  if (cell === undefined) return [];
  const { backend, snapshot, memory, binary } = cell;
  const named = [snapshot, backend === "firecracker" && memory, binary?.includes("/") && binary];
  return named.flatMap((path) => (path ? [resolve(folder, path)] : []));
}

/** A size such as `768`, `768M` or `2G`, in MiB. */
export function mebibytesIn(text: string): number | undefined {
  const [, amount, unit] = SIZE.exec(text.trim()) ?? [];
  return amount === undefined ? undefined : Number(amount) * (unit?.toUpperCase() === "G" ? 1024 : 1);
}
