import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import which from "which";
import type { Enclosure, Launch } from "../../config/integration.js";
import { scriptsIn } from "../../config/program.js";
import { MastboundError } from "../../core/base/errors.js";
import { isWithin } from "../../core/gate/protected.js";
import { withItsPackages } from "../../core/installation.js";
import { placesOf } from "../../core/resolve/places.js";
import { startConfined } from "../../sandbox/confinement/sandbox.js";
import { declaredConnections } from "../../sandbox/network/declared.js";
import { PROXY_VARIABLES, serveProxy } from "../../sandbox/network/proxy.js";
import { type Child, GRACE, tailOf } from "./child.js";

const LIMITS = { memory: 2 * 2 ** 30, processes: 256 };

/** Starts a stdio server in the sandbox. Where there is none, it throws. */
export async function startConfinedChild(
  { command, args, env, cwd }: Extract<Launch, { kind: "stdio" }>,
  { hosts, readable, ...enclosure }: Enclosure,
): Promise<Child> {
  const found = command.includes("/") ? resolve(cwd, command) : await which(command, { nothrow: true });
  if (found === null) throw new MastboundError("not_found", "its command was not found", "Install it.");
  const code = [found, ...scriptsIn([found, ...args])].flatMap((path) => placesOf(path, cwd));
  const real = placesOf(found, cwd).at(-1) ?? found;
  const isGiven = [...enclosure.writable, ...readable].some((folder) => isWithin(folder, found));
  const socket = hosts.length > 0;
  const { stdin, stdout, stderr, ended, ...confined } = await startConfined({
    ...enclosure,
    // A link to it is not there unless its folder is given, as a Python environment's must be.
    command: [isGiven ? found : real, ...args],
    cwd,
    readable: [...readable, ...code.map(withItsPackages)],
    env: { ...(socket && PROXY_VARIABLES), ...env },
    limits: LIMITS,
    socket,
  });
  const closeProxy =
    confined.socket && serveProxy(confined.socket, { admit: declaredConnections([{ hosts }]) });
  const exited = ended.finally(closeProxy).catch(() => {});
  const stop = async () => {
    stdin.end();
    await Promise.race([exited, sleep(GRACE)]);
    confined.stop();
    await exited;
    stdout.destroy();
  };
  return { stdin, stdout, exited, stderr: tailOf(stderr), stop };
}
