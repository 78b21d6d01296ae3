import { MastboundError, messageOf } from "../../core/base/errors.js";
import { startConfined } from "./sandbox.js";

/** Why nothing can be confined on this machine, if that is so. It finds out by trying. */
export async function sandboxFault(): Promise<string | undefined> {
  const nothing = { writable: [], readable: [], hidden: [], inUse: [] };
  try {
    const limits = { time: 10_000, memory: 2 ** 30, processes: 8 };
    const { stdout, stderr, ended } = await startConfined({
      ...nothing,
      command: ["true"],
      cwd: "/",
      limits,
    });
    for (const stream of [stdout, stderr]) stream.resume();
    return (await ended).status === 0 ? undefined : "a command that does nothing failed in the sandbox";
  } catch (error) {
    return error instanceof MastboundError ? `${error.message}. ${error.hint}` : messageOf(error);
  }
}
