// Where a project's server can be reached, and the links that lead to it.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import writeFile from "write-file-atomic";
import type { Machine } from "../config/machine.js";
import type { Project } from "../config/project.js";
import { sha256 } from "../core/base/digest.js";

/** The port of `serve` and `console`, unless they are given another. */
export const USUAL_PORT = 7466;

/** The address of an approval's card. It signs nobody in. */
export function cardUrl(url: string, approval: string): string {
  return `${url}/approvals/${approval}`;
}

/** A page's address with a one-time link's secret in its fragment, which no server or log is sent. */
export function signInUrl(page: string, secret: string): string {
  return `${page}#link=${secret}`;
}

/** Records in the state folder where this process serves a project. Returns a function that removes the record. */
export async function announce(machine: Machine, config: string, url: string): Promise<() => void> {
  const file = noteFile(machine, config);
  await writeFile(file, JSON.stringify({ url, pid: process.pid }), { mode: 0o600 });
  return () => {
    if (noteIn(file)?.pid === process.pid) rmSync(file, { force: true });
  };
}

/** Where a project's server is: at the address that its config gives, or where a live process has said. */
export function serverUrl(machine: Machine, { file, settings }: Project): string | undefined {
  return settings.server.url ? new URL(settings.server.url).origin : noteIn(noteFile(machine, file))?.url;
}

function noteFile({ home }: Machine, config: string): string {
  return join(home, `server-${sha256(config).slice(0, 16)}.json`);
}

function noteIn(file: string): { url: string; pid: number } | undefined {
  try {
    const note = JSON.parse(readFileSync(file, "utf8"));
    process.kill(note.pid, 0);
    return note;
  } catch {
    return undefined;
  }
}
