// Which folders hold dependencies or a build's output. No file that an agent can edit, such as .gitignore, has a say.
import { posix } from "node:path";
import { foldersAbove, type RawPath } from "../../core/base/raw-paths.js";
import { lstatOf, namesIn, readPlain } from "./disk.js";
import { indexEntries } from "./git.js";
import { LARGEST_GIT_FILE } from "./git-state.js";
import type { Store } from "./store.js";

/** Folder names that always hold generated files. */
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

/**
 * Folder names that hold generated files only if one of these paths, in the parent folder, shows a tool that
 * makes them.
 */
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
  const isTracked = trackedTest(store.home);
  return (folder, name) => {
    if (ALWAYS.has(name)) return true;
    const signs = BY_A_TOOL.get(name);
    if (signs === undefined) return false;
    const path = `${folder}/${name}`;
    if (store.all("select 1 from sources where path = ?", path).length > 0) return false;
    if (signs.some((sign) => lstatOf(`${folder}/${sign}`)) && !isTracked(path)) return true;
    store.write("insert or ignore into sources values (?)", path);
    return false;
  };
}

/** Tells whether git tracks a file in a folder. In doubt it does. Each repository's index is read once. */
function trackedTest(home: string): (folder: RawPath) => boolean {
  const known = new Map<RawPath, (prefix: RawPath) => boolean>();
  return (folder) => {
    const top = foldersAbove(folder).find((above) => lstatOf(`${above}/.git`));
    if (top === undefined) return false;
    const holds = known.get(top) ?? prefixTest(home, gitDirectoryOf(top));
    known.set(top, holds);
    return holds(`${folder.slice(top.length + 1)}/`);
  };
}

function prefixTest(home: string, git: RawPath): (prefix: RawPath) => boolean {
  const index = readPlain(`${git}/index`, LARGEST_GIT_FILE)?.bytes;
  if (index === undefined) return () => false;
  // Unless it is split, or of version 4, an index spells each path out. So git is seldom started.
  const isSpelt = index[7] !== 4 && !namesIn(git)?.some((name) => name.startsWith("sharedindex."));
  let listed: { paths?: RawPath[] } | undefined;
  return (prefix) => {
    if (isSpelt && !index.includes(prefix, 0, "latin1")) return false;
    const entries = listed ? undefined : indexEntries(home, index);
    listed ??= { paths: entries && [...entries.keys()] };
    return listed.paths?.some((path) => path.startsWith(prefix)) ?? true;
  };
}

/** Finds a work tree's git directory. A linked worktree or a submodule names it in a file. */
function gitDirectoryOf(top: RawPath): RawPath {
  const named = /^gitdir: (.*)/.exec(readPlain(`${top}/.git`, 4096)?.bytes.toString("latin1") ?? "")?.[1];
  return posix.resolve(top, named ?? ".git");
}
