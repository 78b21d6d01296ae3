import { once } from "node:events";
import type { MessageBus } from "@jellybrick/dbus-next";
import { z } from "zod";
import { type BusObject, callOn, connectTo } from "../bus.js";

/** The places of states in AT-SPI's `AtspiStateType`. */
const STATE_BITS = {
  checked: 4,
  editable: 7,
  enabled: 8,
  expanded: 10,
  focusable: 11,
  focused: 12,
  selected: 23,
  sensitive: 24,
  showing: 25,
} as const;

/** The path of the desktop in the registry, and of each app on its own connection. */
export const ROOT = "/org/a11y/atspi/accessible/root";

const reference = z.tuple([z.string(), z.string()]);

/** One object of an app's accessibility tree, over AT-SPI. */
export class Accessible {
  readonly #bus: MessageBus;
  readonly #object: BusObject;

  constructor(bus: MessageBus, [destination, path]: readonly [string, string]) {
    this.#bus = bus;
    this.#object = { destination, path };
  }

  /** The same for as long as the object lives, and never that of another. */
  get id(): string {
    return this.#object.destination + this.#object.path;
  }

  /** Calls a method of one of the `org.a11y.atspi` interfaces. */
  call(method: string, signature = "", ...body: unknown[]): Promise<unknown> {
    return callOn(this.#bus, this.#object, `org.a11y.atspi.${method}`, signature, ...body);
  }

  /**
   * Does its first action. GTK 3 runs a dialog inside the handler, and meanwhile answers nothing more on that
   * connection. So this takes one of its own, straight to the app, where the toolkit offers that.
   */
  async activate(): Promise<unknown> {
    const app = new Accessible(this.#bus, [this.#object.destination, ROOT]);
    const address = await app.call("Application.GetApplicationBusAddress").catch(() => "");
    if (!address) return this.call("Action.DoAction", "i", 0);
    const direct = await connectTo(String(address));
    // The app may quit as it acts.
    const gone = once(direct, "error").then(() => true);
    const done = callOn(direct, this.#object, "org.a11y.atspi.Action.DoAction", "i", 0);
    return Promise.race([done, gone]).finally(() => direct.disconnect());
  }

  async property(owner: string, name: string): Promise<unknown> {
    const get = "org.freedesktop.DBus.Properties.Get";
    const variant = await callOn(this.#bus, this.#object, get, "ss", `org.a11y.atspi.${owner}`, name);
    return z.object({ value: z.unknown() }).parse(variant).value;
  }

  async states(): Promise<(state: keyof typeof STATE_BITS) => boolean> {
    const [bits = 0] = z.array(z.number()).parse(await this.call("Accessible.GetState"));
    return (state) => (bits & (1 << STATE_BITS[state])) !== 0;
  }

  async offers(name: string): Promise<boolean> {
    const offered = z.array(z.string()).parse(await this.call("Accessible.GetInterfaces"));
    return offered.includes(`org.a11y.atspi.${name}`);
  }

  async parent(): Promise<Accessible> {
    return new Accessible(this.#bus, reference.parse(await this.property("Accessible", "Parent")));
  }

  async children(): Promise<Accessible[]> {
    const children = z.array(reference).parse(await this.call("Accessible.GetChildren"));
    return children.map((child) => new Accessible(this.#bus, child));
  }
}
