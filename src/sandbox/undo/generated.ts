// Which folders hold dependencies or a build's output. No file that an agent can edit, such as .gitignore, has a say.
import { posix } from "node:path";
import type { RawPath } from "../../base/raw-paths.js";
import { lstatOf, readPlain } from "./disk.js";
import { indexEntries } from "./git.js";
import { LARGEST_GIT_FILE } from "./git-state.js";
import type { Store } from "./store.js";

/** Nobody keeps their own work under these names. */
const ALWAYS = new Set([
  ...[
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
  ],
  ...[".venv", "__pycache__", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".dart_tool"],
]);

const JVM = ["pom.xml", "build.gradle", "build.gradle.kts", "build.sbt"];
const PYTHON = ["pyproject.toml", "setup.py"];

/** These are generated only where one of these paths, from the folder above, shows a tool that makes them. */
const BY_A_TOOL = new Map([
  ["dist", ["package.json", ...PYTHON]],
  ["build", ["package.json", "CMakeLists.txt", "meson.build", ...PYTHON, ...JVM]],
  ["coverage", ["package.json"]],
  ["target", ["Cargo.toml", ...JVM]],
  ["vendor", ["composer.json", "go.mod", "Gemfile"]],
  ["venv", ["venv/pyvenv.cfg"]],
  ["Pods", ["Podfile"]],
]);

/** Tells whether a folder is left out. One that git tracks a file in, or that a checkpoint once held, never is. */
export function generatedTest(store: Store): (folder: RawPath, name: RawPath) => boolean {
  return (folder, name) => {
    if (ALWAYS.has(name)) return true;
    const signs = BY_A_TOOL.get(name);
    if (signs === undefined) return false;
    const path = `${folder}/${name}`;
    if (store.all("select 1 from sources where path = ?", path).length > 0) return false;
    if (signs.some((sign) => lstatOf(`${folder}/${sign}`)) && !isTracked(store, path)) return true;
    store.write("insert or ignore into sources values (?)", path);
    return false;
  };
}

function isTracked(store: Store, path: RawPath): boolean {
  for (let top = posix.dirname(path); top !== posix.dirname(top); top = posix.dirname(top)) {
    if (lstatOf(`${top}/.git`) === undefined) continue;
    const index = readPlain(`${gitDirectoryOf(top)}/index`, LARGEST_GIT_FILE)?.bytes;
    if (index === undefined) return false;
    const within = `${path.slice(top.length + 1)}/`;
    // Before version 4 an index spells each path out, so git need not be started for most build folders.
    if (index[7] !== 4 && !index.includes(within, 0, "latin1")) return false;
    const entries = indexEntries(store.home, index);
    return entries === undefined || [...entries.keys()].some((name) => name.startsWith(within));
  }
  return false;
}

/** A linked worktree or a submodule names its git directory in a file. */
function gitDirectoryOf(top: RawPath): RawPath {
  const named = /^gitdir: (.*)/.exec(readPlain(`${top}/.git`, 4096)?.bytes.toString("latin1") ?? "")?.[1];
  return posix.resolve(top, named ?? ".git");
}
