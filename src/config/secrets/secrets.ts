import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { sha256 } from "../../core/base/digest.js";
import { MastboundError } from "../../core/base/errors.js";
import { own } from "../../core/gate/json.js";
import { givenVariables } from "../given.js";
import { ensureHome, type Machine } from "../machine.js";
import { parseWith, readSource } from "../source.js";

const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Finds the value of a `${NAME}`. */
export type Variables = (name: string) => string | undefined;

/** Where the secrets of the project with this (real) config file are kept: in the state folder. */
export function secretsFile(machine: Machine, configFile: string): string {
  return join(machine.home, "secrets", `${sha256(configFile).slice(0, 16)}.json`);
}

/** The secrets that are stored for a project. */
function storedSecrets(machine: Machine, configFile: string): Record<string, string> {
  const file = secretsFile(machine, configFile);
  return existsSync(file) ? parseWith(z.record(z.string(), z.string()), readSource(file)) : {};
}

/** Adds to a project's stored secrets. */
export async function storeSecrets(
  machine: Machine,
  configFile: string,
  secrets: Readonly<Record<string, string>>,
): Promise<void> {
  const { default: writeFile } = await import("write-file-atomic");
  ensureHome(machine.home);
  ensureHome(join(machine.home, "secrets"));
  const all = { ...storedSecrets(machine, configFile), ...secrets };
  await writeFile(secretsFile(machine, configFile), `${JSON.stringify(all, null, 2)}\n`, { mode: 0o600 });
}

/** A project's variables: the environment first, then its stored secrets. */
export function variablesOf(machine: Machine, configFile: string): Variables {
  const stored = storedSecrets(machine, configFile);
  const given = givenVariables(machine.env, configFile);
  return (name) => {
    const value = own(machine.env, name) ?? given(name);
    return value || own(stored, name) || value;
  };
}

/** The names that a text refers to as `${NAME}`. */
export function namesIn(text: string): string[] {
  return Array.from(closedPart(text).matchAll(REFERENCE), ([, name = ""]) => name);
}

/** Fills in each `${NAME}` and `${NAME:-default}`. `owner` says, in an error, what needs it. */
export function expand(text: string, variables: Variables, owner: string): string {
  const closed = closedPart(text);
  const filled = closed.replace(REFERENCE, (_, name: string, fallback: string | undefined) => {
    const value = fallback === undefined ? variables(name) : variables(name) || fallback;
    if (value !== undefined) return value;
    const hint = `Set ${name} in the environment that starts Mastbound. A project's .env file does not count.`;
    throw new MastboundError("bad_config", `${owner} needs \${${name}}, which is not set`, hint);
  });
  return filled + text.slice(closed.length);
}

/** Returns the text up to its last brace. No reference ends after it, and searching there would take quadratic time. */
function closedPart(text: string): string {
  return text.slice(0, text.lastIndexOf("}") + 1);
}
