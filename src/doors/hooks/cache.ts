import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ensureHome } from "../../config/machine.js";
import type { Checked } from "../../config/source.js";
import { sha256 } from "../../core/base/digest.js";

/**
 * Caches each checked config file in the state folder, so that a hook need not parse them all for each event.
 * An entry is valid only for the same file text and the same build of Mastbound.
 */
export function checkedIn(home: string): Checked {
  ensureHome(home);
  const { ino, ctimeMs } = statSync(new URL(import.meta.url));
  return (file, text, check) => {
    // The hook and `exec` are two bundles, which would otherwise replace each other's entries at every command.
    const entry = join(home, "config-cache", `${sha256(`${import.meta.url}\n${file}`)}.json`);
    const digest = sha256(`${ino}:${ctimeMs}:${text}`);
    try {
      const kept = JSON.parse(readFileSync(entry, "utf8"));
      if (kept.digest === digest) return kept.value;
    } catch {
      // It is not there, or it is damaged.
    }
    const value = check();
    keep(entry, { digest, value });
    return value;
  };
}

function keep(entry: string, content: object): void {
  const json = JSON.stringify(content);
  if (!isDeepStrictEqual(JSON.parse(json), content)) return;
  try {
    mkdirSync(dirname(entry), { recursive: true, mode: 0o700 });
    writeFileSync(`${entry}.${process.pid}`, json, { mode: 0o600 });
    renameSync(`${entry}.${process.pid}`, entry);
  } catch {
    // Ignored: this only makes the next hook slower.
  }
}
