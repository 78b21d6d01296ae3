import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The folder in which this package is installed. */
export const PACKAGE_FOLDER = fileURLToPath(new URL("../..", import.meta.url));

/** This package's version. */
export function packageVersion(): string {
  return JSON.parse(readFileSync(join(PACKAGE_FOLDER, "package.json"), "utf8")).version;
}
