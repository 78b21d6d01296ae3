// Every user of a machine can connect to a port on its loopback. Linux lists whose each socket is.
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";

/** 127.0.0.1, as the list has it on x86-64 and ARM64. */
const LOOPBACK = "0100007F";

/** A socket that is being closed is listed as root's, so only this state counts. */
const ESTABLISHED = "01";

/** Whether the other end of a connection to 127.0.0.1 belongs to this process's user. */
export function isFromThisUser({ remotePort = 0, localPort = 0 }: Socket): boolean {
  const address = (port: number) => `${LOOPBACK}:${port.toString(16).toUpperCase().padStart(4, "0")}`;
  const row = new RegExp(
    String.raw`: ${address(remotePort)} ${address(localPort)} ${ESTABLISHED} \S+ \S+ \S+ +(\d+) `,
  );
  const owner = () => row.exec(readFileSync("/proc/self/net/tcp", "latin1"))?.[1];
  // The list is read in pieces, and can skip a row when other sockets close meanwhile.
  return Number(owner() ?? owner()) === process.getuid?.();
}
