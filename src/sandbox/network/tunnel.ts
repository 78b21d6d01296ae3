// Carries the bytes of one allowed connection.
import { once } from "node:events";
import { connect, type LookupFunction, type Socket } from "node:net";
import { socketHost } from "./addresses.js";

/** The size of the reused read buffer. Allocating one for each read would be most of the work. */
const READ_BYTES = 1024 * 1024;

/** Where a program wants to connect. The host is as `normalHost` gives it. */
export interface Target {
  readonly host: string;
  readonly port: number;
}

/** The gate's permission for one connection. */
export interface AllowedConnection {
  /** Returns the addresses that were checked. */
  readonly lookup: LookupFunction;
  /** Fires when the permission is withdrawn. */
  readonly withdrawn: AbortSignal;
  /** Checks again, and fires `withdrawn` if needed. It is awaited before any data from the program is forwarded. */
  readonly recheck: () => Promise<void>;
}

/** How many bytes a connection carried. */
export interface Carried {
  readonly sent: number;
  readonly received: number;
}

/** The program's side of a connection. */
export interface ProgramSide {
  readonly socket: Socket;
  /** What the program is told once the host has answered. */
  readonly greeting: string;
  readonly outgoing: AsyncIterable<Buffer | string>;
  /** Whether the end of `outgoing` is passed on. After a plain request it is not: many servers would give up. */
  readonly ends: boolean;
}

/** Connects, and relays until either side closes. It throws only if the host could not be reached. */
export async function tunnel(
  { host, port }: Target,
  passage: AllowedConnection,
  near: ProgramSide,
): Promise<Carried> {
  const { socket } = near;
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const relay = (size: number) => {
    let waits = false;
    socket.write(buffer.subarray(0, size), () => waits && far.resume());
    waits = socket.writableLength > 0;
    return !waits;
  };
  passage.withdrawn.throwIfAborted();
  const far: Socket = connect({
    host: socketHost(host),
    port,
    lookup: passage.lookup,
    noDelay: true,
    signal: passage.withdrawn,
    onread: { buffer, callback: relay },
  });
  const closed = new Promise<boolean>((resolve) => far.on("error", () => {}).once("close", resolve));
  const giveUp = () => far.destroy(new Error("the program closed the connection"));
  socket.once("close", giveUp);
  if (socket.destroyed) giveUp();
  await once(far, "connect");
  if (near.greeting !== "") socket.write(near.greeting);
  send(near, far, passage).catch(giveUp);
  // With a reset, so that an answer which was cut short does not pass for a whole one.
  if (await closed) socket.resetAndDestroy();
  else socket.end();
  return { sent: far.bytesWritten, received: far.bytesRead };
}

async function send({ outgoing, ends }: ProgramSide, far: Socket, passage: AllowedConnection): Promise<void> {
  for await (const chunk of outgoing) {
    await passage.recheck();
    if (far.destroyed) return;
    await new Promise((written) => far.write(chunk, written));
  }
  if (ends) far.end();
}
