// Reads a command line: its program, its options, and the commands of a shell line.
import { basename, delimiter, resolve } from "node:path";
import which from "which";
import { readShellLine } from "../../../core/resolve/shell-line.js";

/** Whether a program's name is Python's. */
export const PYTHON = /^(?:python|pypy|py)[\d.]*w?$/;

/** A command, as far as it has been followed. */
export interface Command {
  readonly words: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** Python's search path, besides a script's own folder. */
  readonly python?: readonly string[];
}

/** The name by which a program is known. */
export function programName(word = ""): string {
  return basename(word).replace(/\.(?:exe|cmd|bat)$/i, "");
}

/** Where a command's program is. */
export function programOf({ words: [word = ""], cwd, env }: Command): string | undefined {
  if (/[\\/]/.test(word)) return resolve(cwd, word);
  return (
    which.sync(word, { path: placesIn(env.PATH ?? "", cwd).join(delimiter), nothrow: true }) ?? undefined
  );
}

/** Returns the absolute paths in a search path. */
export function placesIn(searchPath: string | undefined, cwd: string): string[] {
  return searchPath?.split(delimiter).map((part) => resolve(cwd, part)) ?? [];
}

/** Each option with the word after it, or after its `=`. */
export function optionsIn(args: readonly string[]): [option: string, value: string][] {
  return args.flatMap((arg, at): [string, string][] => {
    const [, option, value] = /^(-[\w-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    return option === undefined ? [] : [[option, value ?? args[at + 1] ?? ""]];
  });
}

/** Lists the commands of a shell line that `command` runs, or of its script that lies in `folder`. */
export function commandsIn(command: Command, line: string, folder: string): Command[] {
  let { cwd } = command;
  // The usual ways in which a script names its own folder, or the working one.
  const located = line.replace(
    /\$\(dirname [^)\n]*\)|\$\{0%\/\*\}|\$\{?\w*(?:DIR|ROOT|HERE)\}?/g,
    () => folder,
  );
  const parsed = readShellLine(located.replace(/\$\{?PWD\}?|\$\(pwd\)/g, "."));
  // What a shell or an interpreter is fed may be a script, or name one.
  const fed = parsed.inputs.flatMap((input) =>
    readShellLine(input).commands.map((words) => ["sh", ...words]),
  );
  return [...parsed.commands, ...fed].map((words) => {
    if (words[0] === "cd") cwd = resolve(cwd, words[1] ?? ".");
    return { ...command, cwd, words: words.slice(words[0] === "export" ? 1 : 0) };
  });
}
