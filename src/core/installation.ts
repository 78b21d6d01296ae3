// Where Mastbound's own code and a project's own files are. No tool may change either.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MastboundError, messageOf } from "./base/errors.js";

/** The folder in which this package is installed. */
export const PACKAGE_FOLDER = fileURLToPath(new URL("../..", import.meta.url));

/** Where the programs are looked for that Mastbound itself needs. Not the PATH, which may begin in the workspace. */
export const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/** The name of the config file. It is looked for in the working folder, and never further up. */
export const CONFIG_NAME = "mastbound.yaml";

/** The placeholder config path of a project that host code gave as plain objects. */
export const IN_CODE = "(code)";

/** Whether a folder has a `mastbound.yaml` in it. */
export function holdsConfig(folder: string): boolean {
  return existsSync(join(folder, CONFIG_NAME));
}

/** The YAML and JSON files in a folder, each with its name less the ending, which may be in any letter case. */
export function dataFilesIn(folder: string): { name: string; path: string }[] {
  try {
    return (existsSync(folder) ? readdirSync(folder) : []).flatMap((file) => {
      const name = /^([^.]+)\.(?:ya?ml|json)$/i.exec(file)?.[1];
      return name === undefined ? [] : { name, path: join(folder, file) };
    });
  } catch (cause) {
    const message = `${folder} cannot be listed: ${messageOf(cause)}`;
    throw new MastboundError("bad_config", message, "Make it a folder that you can read.", { cause });
  }
}

/** Mastbound's own code, and the Node that runs it, with the folder of the libraries that it may load. */
export function packageFiles(): string[] {
  const own = ["dist", "catalog", "node_modules", "package.json"].map((name) => join(PACKAGE_FOLDER, name));
  return [...new Set(own.map(withItsPackages)), process.execPath, join(process.execPath, "../../lib")];
}

/** Widens a path inside `node_modules` to that whole folder, since installed code loads the packages around it. */
export function withItsPackages(path: string): string {
  return /^.*?[\\/]node_modules(?=[\\/])/s.exec(path)?.[0] ?? path;
}
