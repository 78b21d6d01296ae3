// A file that is set aside while its program runs leaves a link behind. The link leads through a name that exists
// only in that sandbox, so the program goes on using its file, and nothing outside finds one.
import { readlinkSync } from "node:fs";
import { basename } from "node:path";
import { bytesOf, type RawPath } from "../../core/base/raw-paths.js";

/** How the name of each sandbox's own folder starts. */
export const SANDBOX_PREFIX = "mastbound-sandbox-";

const PLACEHOLDER = new RegExp(`^/(${SANDBOX_PREFIX}\\w+)(/.*/set-aside-[\\da-f]{8}-[^/]*)$`, "s");

/** The name that, inside one sandbox, stands for the root. `folder` is the sandbox's own. */
export const innerRootOf = (folder: string): string => `/${basename(folder)}`;

/** The sandbox that a placeholder is of, and the file that it stands for. A program can make such a link too. */
export function placeholderAt(
  link: RawPath,
): { readonly sandbox: string; readonly file: RawPath } | undefined {
  const [, sandbox, file] = PLACEHOLDER.exec(targetOf(link) ?? "") ?? [];
  return sandbox === undefined || file === undefined ? undefined : { sandbox, file };
}

/** Whether a path is a placeholder. */
export const isPlaceholder = (link: RawPath): boolean => placeholderAt(link) !== undefined;

/** What a link says, if it is one. */
export function targetOf(link: RawPath): RawPath | undefined {
  try {
    return readlinkSync(bytesOf(link), "latin1");
  } catch {
    return undefined;
  }
}
