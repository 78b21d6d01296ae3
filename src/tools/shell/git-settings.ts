import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SYSTEM_PATH } from "../program/system.js";

/** What a commit needs of a person's own settings. The rest may hold credentials. */
const CARRIED = /^(?:user\.(?:name|email)|core\.autocrlf|init\.defaultbranch|filter\.lfs\.\w+)$/;

/** What git's settings for a repository mean for a sandbox. */
export interface GitSettings {
  /** The person's own settings that the sandbox is given, as a config file. */
  readonly text: string;
  /** The person's own list of files to ignore, without which `git add` would take in what they keep out. */
  readonly ignored: string;
  /** Every file that settings came from, and the folder of hooks. Git obeys these outside the sandbox too. */
  readonly inUse: readonly string[];
}

/** Asks the system's git, which only reads. Without one there are no settings. */
export function gitSettingsIn(folder: string): GitSettings {
  const env = { ...process.env, PATH: SYSTEM_PATH.join(":") };
  const { stdout } = spawnSync("git", ["config", "--list", "--show-origin", "-z"], {
    cwd: folder,
    env,
    encoding: "utf8",
  });
  const entries = Array.from(
    (stdout ?? "").matchAll(/([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g),
    ([, origin = "", key = "", value = ""]) => ({ origin, key, value }),
  );
  const placeOf = (path: string) =>
    resolve(
      folder,
      path.replace(/^~(?=\/)/, () => homedir()),
    );
  const pathsAt = (name: string) =>
    entries.flatMap(({ key, value }) => (key === name && value ? [placeOf(value)] : []));
  const origins = entries.flatMap(({ origin }) => /^file:(.+)/s.exec(origin)?.[1] ?? []).map(placeOf);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const ignored = pathsAt("core.excludesfile").at(-1) ?? usual;
  return {
    text: entries
      .filter(({ key }) => CARRIED.test(key))
      .map(lineOf)
      .join(""),
    ignored,
    inUse: [...new Set([...origins, ignored, ...pathsAt("core.hookspath")])],
  };
}

function lineOf({ key, value }: { key: string; value: string }): string {
  const dot = key.lastIndexOf(".");
  const quoted = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  return `[${key.slice(0, dot)}]\n${key.slice(dot + 1)} = "${quoted}"\n`;
}
