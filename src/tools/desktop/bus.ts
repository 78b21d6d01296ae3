import { once } from "node:events";
import { Message, type MessageBus, sessionBus } from "@jellybrick/dbus-next";

/** An object on a D-Bus. */
export interface BusObject {
  readonly destination: string;
  readonly path: string;
}

/** Connects to the bus at an address. Whoever stays connected listens for its `error` too. */
export function connectTo(busAddress: string): Promise<MessageBus> {
  const bus = sessionBus({ busAddress });
  return once(bus, "connect").then(() => bus);
}

/** Calls a method, which is named as `INTERFACE.MEMBER`, and returns the first value of its reply. */
export async function callOn(
  bus: MessageBus,
  { destination, path }: BusObject,
  method: string,
  signature = "",
  ...body: unknown[]
): Promise<unknown> {
  const dot = method.lastIndexOf(".");
  const named = { interface: method.slice(0, dot), member: method.slice(dot + 1) };
  return (await bus.call(new Message({ destination, path, ...named, signature, body })))?.body[0];
}
