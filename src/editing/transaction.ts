import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import writeFile from "write-file-atomic";
import { encodedLike } from "../config/text.js";
import { MastboundError, messageOf } from "../core/base/errors.js";

/** Changes to files that are all taken back if any fails. */
export interface Changes {
  /** Writes through a link, and keeps an existing file's mode and encoding. `mode` is for files that only we own. */
  write(file: string, content: string | Buffer, mode?: number): void;
  /** Notes how a file stands, before other code changes it. */
  remember(file: string): void;
}

/** Runs `work`. If it throws, each file that it changed is put back as it was. */
export async function allOrNothing<Result>(work: (changes: Changes) => Promise<Result>): Promise<Result> {
  const reversals: (() => void)[] = [];
  const reversalOf = (file: string) => {
    const before = existsSync(file) ? readFileSync(file) : undefined;
    return () => (before === undefined ? rmSync(file, { force: true }) : writeFile.sync(file, before));
  };
  const write: Changes["write"] = (file, content, mode) => {
    try {
      const reversal = reversalOf(file);
      const made = mkdirSync(dirname(file), { recursive: true, mode: mode && 0o700 });
      if (made !== undefined) reversals.push(() => rmSync(made, { recursive: true, force: true }));
      const isEdit = typeof content === "string" && existsSync(file);
      const bytes = isEdit ? encodedLike(readFileSync(file), content) : content;
      writeFile.sync(file, bytes, mode === undefined ? {} : { mode });
      reversals.push(reversal);
    } catch (cause) {
      const hint = "Nothing was changed. Make it writable, and try again.";
      throw new MastboundError("bad_input", `${file} cannot be written: ${messageOf(cause)}`, hint, {
        cause,
      });
    }
  };
  try {
    return await work({ write, remember: (file) => reversals.push(reversalOf(file)) });
  } catch (error) {
    for (const reverse of reversals.reverse()) reverse();
    throw error;
  }
}
