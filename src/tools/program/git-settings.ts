import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { SYSTEM_PATH } from "./system.js";

/** What a commit needs of a person's own settings. The rest may hold credentials. */
const CARRIED = /^(?:user\.(?:name|email)|core\.autocrlf|init\.defaultbranch|filter\.lfs\.\w+)$/;

/** What git's settings for a repository mean for a sandbox. */
export interface GitSettings {
  /** The person's own settings that the sandbox is given, as a config file. */
  readonly text: string;
  /** The person's own list of files to ignore, without which `git add` would take in what they keep out. */
  readonly ignored: string;
  /** Every file that settings come or may come from, and the folder of hooks. Git obeys these outside the sandbox too. */
  readonly inUse: readonly string[];
}

/** Asks the system's git, which only reads. Without one there are no settings. */
export function gitSettingsIn(folder: string): GitSettings {
  const env = { ...process.env, PATH: SYSTEM_PATH.join(":") };
  const { stdout } = spawnSync("git", ["config", "--list", "--show-origin", "-z"], {
    cwd: folder,
    env,
    encoding: "utf8",
    timeout: 10_000,
  });
  const entries = Array.from(
    (stdout ?? "").matchAll(/([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g),
    ([, origin = "", key = "", value = ""]) => ({ origin, key, value }),
  );
  const placeOf = (path: string, base = folder) =>
    resolve(
      base,
      path.replace(/^~(?=\/)/, () => homedir()),
    );
  const pathsAt = (name: string) =>
    entries.flatMap(({ key, value }) => (key === name && value ? [placeOf(value)] : []));
  const files = entries.flatMap(({ origin, key, value }) => {
    if (!origin.startsWith("file:")) return [];
    const file = placeOf(origin.slice("file:".length));
    return /^include(?:if\..*)?\.path$/s.test(key) && value ? [file, placeOf(value, dirname(file))] : [file];
  });
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const ignored = pathsAt("core.excludesfile").at(-1) ?? usual;
  return {
    text: entries
      .filter(({ key }) => CARRIED.test(key))
      .map(settingLine)
      .join(""),
    ignored,
    inUse: [...new Set([...files, ignored, ...pathsAt("core.hookspath")])],
  };
}

/** One setting, as a config file has it. */
export function settingLine({ key, value }: { key: string; value: string }): string {
  const dot = key.lastIndexOf(".");
  const quoted = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  return `[${key.slice(0, dot)}]\n${key.slice(dot + 1)} = "${quoted}"\n`;
}
