// The program that runs inside a cell: `node helper.cjs SOCKET`. It decides nothing, and the host trusts none of it.
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { callOn, connectTo } from "../bus.js";
import { type HelperRequest, requestSchema } from "../protocol.js";
import { Accessible, ROOT } from "./accessible.js";
import { press, strike, type } from "./acting.js";
import { readScreen, type ScreenReading } from "./reading.js";

/** How long an app is given to show what an act did. */
const SETTLING = 200;

async function main(path: string | undefined, address: string | undefined): Promise<void> {
  if (!path || !address) throw new Error("usage, on the app's session bus: node helper.cjs SOCKET");
  const launcher = { destination: "org.a11y.Bus", path: "/org/a11y/bus" };
  const session = await connectTo(address);
  const bus = await connectTo(String(await callOn(session, launcher, "org.a11y.Bus.GetAddress")));
  const desktop = new Accessible(bus, ["org.a11y.atspi.Registry", ROOT]);
  createServer((socket) => serve(socket, desktop).catch(() => socket.destroy())).listen(path);
}

async function serve(socket: Socket, desktop: Accessible): Promise<void> {
  socket.on("error", () => socket.destroy());
  const reply = (message: object) => socket.write(`${JSON.stringify(message)}\n`);
  let last: ScreenReading | undefined;
  for await (const line of createInterface({ input: socket })) {
    const request = requestSchema.parse(JSON.parse(line));
    if (request.op === "read") {
      last = await readScreen(desktop);
      reply(last.screen);
    } else {
      const object = last?.objects.get(request.id);
      const done = object !== undefined && (await act(object, request).catch(() => false));
      await sleep(SETTLING);
      reply({ done });
    }
  }
}

function act(object: Accessible, request: Exclude<HelperRequest, { op: "read" }>): Promise<boolean> {
  switch (request.op) {
    case "press":
      return press(object);
    case "type":
      return type(object, request.text);
    case "key":
      return strike(object, request.key);
  }
}

void main(process.argv[2], process.env.DBUS_SESSION_BUS_ADDRESS);
