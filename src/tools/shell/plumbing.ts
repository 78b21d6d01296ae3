import { spawnSync } from "node:child_process";
import { SYSTEM_PATH } from "../program/system.js";

/** With these, and an empty folder for a work tree, git starts no hook, monitor, filter or download. */
const INERT = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false"];
const ENV = { PATH: SYSTEM_PATH.join(":"), GIT_ALLOW_PROTOCOL: "none", GIT_CONFIG_NOSYSTEM: "1" };

/** Runs one of git's low-level commands, outside the sandbox. Texts have a character for each byte. It throws if git fails. */
export type Plumbing = (words: readonly string[], input?: string | number) => string;

/** Plumbing for a `.git` whose config no command wrote. An `input` that is a number is an open file. */
export function plumbingOf(git: string, emptyFolder: string): Plumbing {
  const options = [`--git-dir=${git}`, "--work-tree=.", ...INERT.flatMap((setting) => ["-c", setting])];
  return (words, input = "") => {
    const { status, stdout } = spawnSync("git", [...options, ...words], {
      ...(typeof input === "string" ? { input } : { stdio: [input, "pipe", "pipe"] }),
      cwd: emptyFolder,
      env: ENV,
      encoding: "latin1",
      maxBuffer: 2 ** 28,
      timeout: 120_000,
    });
    if (status !== 0) throw new Error(`git ${words[0]} failed`);
    return stdout;
  };
}
