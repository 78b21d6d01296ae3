// `npm run test:clients`: installs the pinned clients, and runs their tests where there is no network and no home.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const PINNED = {
  "@anthropic-ai/claude-code": "2.1.358",
  "@openai/codex": "0.177.4",
  "@google/gemini-cli": "0.72.0",
};

/** Where the clients look for settings that hold for the whole machine. */
const MACHINE_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli"];

const checkout = realpathSync(fileURLToPath(new URL("../..", import.meta.url)));

/** The clients are not dependencies, so they lie outside the project. None of their install scripts runs. */
function installed() {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "mastbound");
  const folder = join(cache, `clients-${Object.values(PINNED).join("-")}`);
  if (existsSync(folder)) return realpathSync(folder);
  mkdirSync(cache, { recursive: true });
  const draft = mkdtempSync(`${folder}.`);
  const packages = Object.entries(PINNED).map(([name, version]) => `${name}@${version}`);
  const flags = ["--prefix", draft, "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...flags, ...packages], { cwd: draft, stdio: "inherit" });
  renameSync(draft, folder);
  return realpathSync(folder);
}

/** The words that run a command with only the system's programs, these folders, and a loopback of its own. */
function isolated(readable, writable, env) {
  const system = readdirSync("/").filter((name) => /^(usr|s?bin|lib\w*|etc)$/.test(name));
  return [
    // Mastbound's sandbox cannot mount /proc inside one that bubblewrap mounted, so `unshare` mounts it.
    ...["unshare", ...(process.getuid() === 0 ? [] : ["--map-current-user"])],
    ...["--pid", "--fork", "--kill-child", "--mount-proc"],
    ...["bwrap", "--unshare-net", "--unshare-ipc", "--die-with-parent", "--clearenv"],
    ...["--bind", "/proc", "/proc", "--bind", "/sys", "/sys", "--dev", "/dev"],
    ...["--perms", "1777", "--tmpfs", "/tmp"],
    ...[...system.map((name) => `/${name}`), ...readable].flatMap((path) => ["--ro-bind", path, path]),
    ...MACHINE_SETTINGS.filter(existsSync).flatMap((path) => ["--tmpfs", path]),
    ...["--bind", writable, writable, "--chdir", writable],
    ...Object.entries(env).flatMap((variable) => ["--setenv", ...variable]),
  ];
}

if (process.platform !== "linux") {
  console.error("error: the clients are run only on Linux, where they can be cut off from the network");
  process.exit(2);
}
const clients = installed();
const nodeFolder = dirname(process.execPath);
const env = { PATH: `${nodeFolder}:/usr/bin:/bin`, HOME: "/tmp", NO_COLOR: "1", ISOLATED_CLIENTS: clients };
const [program, ...words] = isolated([clients, dirname(nodeFolder)], checkout, env);
const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/clients/vitest.config.js"];
const { status, error } = spawnSync(
  program,
  [...words, process.execPath, ...vitest, ...process.argv.slice(2)],
  {
    stdio: "inherit",
  },
);
if (error) throw error;
process.exit(status ?? 1);
