// The files that a program sees, as bubblewrap's arguments. Later mounts cover earlier ones.
import { closeSync, constants, existsSync, lstatSync, openSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { MastboundError } from "../../base/errors.js";
import { isWithin } from "../../gate/protected.js";
import { type Survey, statsOf } from "./survey.js";
import { bytesOf, foldersAbove, type RawPath, rawOf, textOf } from "./tree.js";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/** What programs need of /etc. The rest holds keys and passwords, which root's program could read. */
const OF_ETC =
  /^(?:alternatives|ld\.so\..*|passwd|group|nsswitch\.conf|hosts|localtime|timezone|os-release|protocols|services|mime\.types|fonts|terminfo|ca-certificates|crypto-policies|python[\d.]*|perl|java.*)$/;
const CERTIFICATES = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/ca-trust",
  "pki/tls/certs",
  "pki/tls/cert.pem",
];

const O_PATH = 0o10000000;

/** A program's home. Like /tmp, it is empty and in memory. */
export const HOME = "/tmp/home";

/** Bubblewrap's arguments, and the open files that they name. */
export interface Mounts {
  readonly args: readonly RawPath[];
  /** To be handed down as `firstFd` and onward, and then closed. */
  readonly fds: readonly number[];
}

const isIn = (folders: readonly RawPath[]) => (path: RawPath) =>
  folders.some((folder) => isWithin(folder, path));

/** The mounts for this Node, with its npm if that stands beside it. */
function nodeMounts(): string[] {
  const bin = dirname(process.execPath);
  if (isIn(SYSTEM)(bin)) return [];
  const npm = [`${bin}/npm`, `${bin}/npx`, `${dirname(bin)}/lib/node_modules/npm`];
  const libraries = loadedLibraries().filter((path) => !isIn(SYSTEM)(path));
  return [
    ...[process.execPath, ...npm].flatMap(systemMount),
    ...libraries.flatMap((path) => ["--ro-bind-try", path, path]),
  ];
}

/** A Node from conda or Homebrew brings shared libraries of its own. These are the names by which it finds them. */
function loadedLibraries(): string[] {
  // Otherwise the report looks up the name of every open socket's peer.
  const { sharedObjects } = Object(Object.assign(process.report, { excludeNetwork: true }).getReport());
  return (sharedObjects as string[])
    .filter((path) => /^\/.*\.so[.\d]*$/.test(path))
    .map((path) => resolve(path));
}

/** Lays out the sandbox. `memory` bounds each of its two folders in memory. */
export function mountsOf(
  { protection, pipes }: Survey,
  { readable, cwd, memory }: { readable: readonly RawPath[]; cwd: RawPath; memory: number },
  firstFd: number,
): Mounts {
  const { writable, standing, links, hidden } = protection;
  const etc = [...readdirSync("/etc").filter((name) => OF_ETC.test(name)), ...CERTIFICATES];
  const inMemory = (path: string) => ["--size", String(memory), "--tmpfs", path];
  const args = [
    ...["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", ...inMemory("/dev/shm")],
    ...["--remount-ro", "/dev", ...inMemory("/tmp"), "--dir", HOME],
    ...[...SYSTEM.flatMap(systemMount), ...nodeMounts()].map(rawOf),
    ...etc.flatMap((name) => ["--ro-bind-try", `/etc/${name}`, `/etc/${name}`]),
    ...["--dir", cwd],
  ];
  const masked = [...hidden, ...pipes].filter(isIn([...writable, ...readable, ...SYSTEM])).filter(statsOf);
  // A folder that is a mount cannot be renamed, so what it holds stays where it is.
  const pinned = [...standing, ...masked, ...links.map(([path]) => path)]
    .flatMap(foldersAbove)
    .filter((folder) => isIn(writable)(folder) && !isIn(standing)(folder));
  const binds = new Map([
    ...readable.filter((path) => !isIn(writable)(path)).map((path) => [path, "--ro-bind-fd"] as const),
    ...[...writable.filter((path) => !isIn(standing)(path)), ...pinned].map(
      (path) => [path, "--bind-fd"] as const,
    ),
    ...standing.map((path) => [path, "--ro-bind-fd"] as const),
  ]);
  const fds: number[] = [];
  try {
    for (const [path, bind] of [...binds].sort(([one], [other]) => one.length - other.length)) {
      args.push(bind, String(firstFd + fds.length), path);
      hold(path, fds);
    }
  } catch (error) {
    for (const fd of fds) closeSync(fd);
    throw error;
  }
  const outermost = masked.filter((path) => !foldersAbove(path).some((folder) => masked.includes(folder)));
  return { args: [...args, ...outermost.flatMap(mask)], fds };
}

function systemMount(path: string): string[] {
  if (!existsSync(path)) return [];
  return lstatSync(path).isSymbolicLink()
    ? ["--symlink", readlinkSync(path), path]
    : ["--ro-bind", path, path];
}

function mask(path: RawPath): RawPath[] {
  return statsOf(path)?.isDirectory()
    ? ["--tmpfs", path, "--remount-ro", path]
    : ["--ro-bind", "/dev/null", path];
}

/** Opens what is to be mounted. By name, a second program in the workspace could swap it for a link to anywhere. */
function hold(path: RawPath, fds: number[]): void {
  const fd = openSync(bytesOf(path), O_PATH | constants.O_RDONLY);
  fds.push(fd);
  if (readlinkSync(`/proc/self/fd/${fd}`, "latin1") === path) return;
  throw new MastboundError(
    "unfinished",
    `${textOf(path)} moved while the sandbox was being built`,
    "Try again.",
  );
}
