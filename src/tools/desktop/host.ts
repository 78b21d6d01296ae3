// From the settings to a back end, and what this host lacks for it.
import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import { type CellSettings, mebibytesIn } from "../../config/cell.js";
import { outsidePath } from "../../config/exposed.js";
import type { Project } from "../../config/project.js";
import { cloudHypervisor } from "./cloud-hypervisor.js";
import { firecracker } from "./firecracker.js";
import type { Backend } from "./monitor.js";
import { qemu } from "./qemu.js";

/** Something that cells need, and how to get it. */
export interface MissingRequirement {
  readonly what: string;
  readonly fix: string;
}

/** The back end that a project's settings describe, if they do. Paths are read from the config's folder. */
export function backendOf({ settings: { cell }, folder, workspace }: Project): Backend | undefined {
  if (cell === undefined) return undefined;
  const backend = usualBackend(cell, folder);
  const program = cell.binary ?? backend.program;
  const path = outsidePath(workspace, process.env.PATH);
  return { ...backend, path, program: program.includes("/") ? resolve(folder, program) : program };
}

/** All that can be seen to be missing without starting anything. */
export function missingFor(backend: Backend | undefined): MissingRequirement[] {
  if (process.platform !== "linux") return [{ what: "this host is not Linux", fix: "Use cells on Linux." }];
  const absent = (program: string, fix: string) =>
    which.sync(program, { nothrow: true }) ? [] : [{ what: `the program ${program} is not installed`, fix }];
  const plumbing = absent("setpriv", "Install util-linux.");
  if (backend === undefined) {
    const fix = "Build a snapshot, and set cell.backend and cell.snapshot: see docs/tools.md.";
    return [...plumbing, { what: "the config has no cell section", fix }];
  }
  return [
    ...plumbing,
    ...absent(backend.program, "Install it, or name it in cell.binary."),
    ...backend.files
      .filter((file) => !allows(file, constants.R_OK))
      .map((file) => ({ what: `${file} cannot be read`, fix: "Build the snapshot, or correct its path." })),
  ];
}

/** KVM, if the back end needs it and this user cannot have it. */
export function missingKvmFor({ needsKvm }: Backend): MissingRequirement[] {
  if (!needsKvm || allows("/dev/kvm", constants.R_OK | constants.W_OK)) return [];
  return [{ what: "this user cannot use /dev/kvm", fix: "Join the kvm group, or use the qemu back end." }];
}

function usualBackend({ backend, snapshot, memory = "", vsock }: CellSettings, folder: string): Backend {
  const saved = resolve(folder, snapshot);
  switch (backend) {
    case "qemu":
      return qemu(saved, mebibytesIn(memory));
    case "firecracker":
      return firecracker(saved, resolve(folder, memory), vsock);
    case "cloud-hypervisor":
      return cloudHypervisor(saved, vsock);
  }
}

function allows(file: string, mode: number): boolean {
  try {
    accessSync(file, mode);
    return true;
  } catch {
    return false;
  }
}
