import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { codeOf, MastboundError } from "../base/errors.js";
import { SYSTEM_PATH } from "../installation.js";

/** The person's git settings that are copied into the sandbox. The rest may hold credentials, or need a terminal. */
const CARRIED =
  /^(?:(?:user|author|committer)\.(?:name|email)|core\.(?:autocrlf|eol|safecrlf|quotepath|abbrev|commentchar|whitespace)|init\.defaultbranch|filter\.lfs\.\w+|commit\.(?:cleanup|status|verbose)|tag\.sort|(?:add|advice|alias|am|apply|blame|branch|checkout|clean|grep|log|merge|pretty|pull|rebase|rerere|revert|stash|status)\.[\w-]+|diff\.(?!external$|orderfile$)[\w-]+)$/;

/** Keys whose whole value is a path. */
const NAMES_A_PATH =
  /^(?:core\.(?:hookspath|excludesfile|attributesfile)|commit\.template|init\.templatedir|diff\.orderfile|gpg\.ssh\.\w+file|http\.(?:.*\.)?(?:ssl(?:cainfo|capath|cert|key)|cookiefile))$/s;

/** Keys whose value is a command line. */
const NAMES_A_COMMAND =
  /^(?:alias|pager)\.|\.(?:\w*(?:command|cmd|program|filter|editor|pager|pack|proxy)|fsmonitor|askpass|helper|external|textconv|driver|clean|smudge|process|path)$/s;

/** The file in a `.git` that lists remote-branch commits set by the sandbox, and not by a fetch or push. */
export const UNFETCHED = "objects/info/mastbound-unfetched";

/** One line of git's config. The key is in small letters, but for its middle part. */
export interface GitSetting {
  readonly key: string;
  readonly value: string;
}

/** What git's settings for a repository mean for the files around it, and for a sandbox. */
export interface GitSettings {
  /** The person's own settings that the sandbox is given. */
  readonly carried: readonly GitSetting[];
  /** The path of the person's global ignore file. Without it, `git add` would add files that they exclude. */
  readonly ignored: string;
  /** Every file that settings come or may come from, or that one of them names. Git obeys these outside the sandbox too. */
  readonly obeyed: readonly string[];
}

/** Reads git's settings for a folder by running `git config`. If git is not installed, there are no settings. */
export function gitSettingsIn(folder: string): GitSettings {
  const entries = configIn(folder);
  const placeOf = (path: string, base = folder) =>
    resolve(
      base,
      path.replace(/^(?:~|\$HOME)(?=\/)/, () => homedir()),
    );
  const namedBy = ({ origin, key, value }: (typeof entries)[number]): string[] => {
    const file = origin.startsWith("file:") ? [placeOf(origin.slice("file:".length))] : [];
    if (value === "") return file;
    if (/^include(?:if\..*)?\.path$/s.test(key))
      return file.flatMap((at) => [at, placeOf(value, dirname(at))]);
    if (NAMES_A_PATH.test(key)) return [...file, placeOf(value)];
    const words = NAMES_A_COMMAND.test(key) ? [value, ...value.split(/[\s"'`;&|()<>=!]+/)] : [];
    return [...file, ...words.filter((word) => isScript(word, placeOf(word))).map((word) => placeOf(word))];
  };
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const ignored = placeOf(entries.findLast(({ key }) => key === "core.excludesfile")?.value || usual);
  const isOwn = ({ scope }: { scope: string }) => scope === "system" || scope === "global";
  return {
    carried: entries.filter(
      (entry) => isOwn(entry) && CARRIED.test(entry.key) && !entry.value.startsWith("!"),
    ),
    ignored,
    obeyed: [...new Set([ignored, ...entries.flatMap(namedBy)])],
  };
}

/** Settings, as a config file has them. */
export function configText(settings: readonly GitSetting[]): string {
  const lines = settings.map(({ key, value }) => {
    const [section, ...middle] = key.split(".");
    const name = middle.pop();
    const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    const subsection = middle.length > 0 ? ` ${quoted(middle.join("."))}` : "";
    return `[${section}${subsection}]\n${name} = ${quoted(value)}\n`;
  });
  return lines.join("");
}

function configIn(folder: string) {
  const { stdout, error } = spawnSync("git", ["config", "--list", "--show-scope", "--show-origin", "-z"], {
    cwd: folder,
    env: { ...process.env, GIT_DIR: undefined, GIT_CONFIG: undefined, PATH: SYSTEM_PATH.join(":") },
    encoding: "utf8",
    timeout: 10_000,
    maxBuffer: 2 ** 26,
  });
  if (error && codeOf(error) !== "ENOENT") {
    const message = "git's settings could not be read, so it is not known which files they name";
    throw new MastboundError("unfinished", message, "Try `git config --list`.", { cause: error });
  }
  return Array.from(
    (stdout ?? "").matchAll(/([^\0]*)\0([^\0]*)\0([^\n\0]*)(?:\n([^\0]*))?\0/g),
    ([, scope = "", origin = "", key = "", value = "true"]) => ({ scope, origin, key, value }),
  );
}

/** Whether a word of a command names a file: one that is there, or one that is spelled as a path. */
function isScript(word: string, place: string): boolean {
  try {
    return statSync(place).isFile();
  } catch {
    return /^(?:\.{0,2}\/\S*\w|[\w-]+\/\S*\.\w+)$/.test(word);
  }
}
