// A storm whose ledger is on a small file system, which only its own processes can see, and so may be filled.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { inScratch } from "../measure.js";
import { storm } from "./storm.js";
import { here } from "./world.js";

const SELF = here("./small-disk.js");
const SIZES = { postgres: "96m", sqlite: "16m" };
const UNSHARE = ["--mount", ...(process.getuid() === 0 ? [] : ["--map-current-user", "--keep-caps"])];

/** Whether this system lets a process have mounts of its own. */
export const canMount = () => spawnSync("unshare", [...UNSHARE, "true"]).status === 0;

export function stormOnSmallDisk(plan) {
  return inScratch(async (disk) => {
    const words = [...UNSHARE, process.execPath, SELF, JSON.stringify({ ...plan, disk })];
    return JSON.parse((await promisify(execFile)("unshare", words, { maxBuffer: 1 << 28 })).stdout);
  });
}

if (process.argv[1] === SELF) {
  const plan = JSON.parse(process.argv[2]);
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${SIZES[plan.database]}`, "none", plan.disk]);
  process.stdout.write(JSON.stringify(await storm(plan)));
}
