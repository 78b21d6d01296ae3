// Asks the user's own desktop through org.freedesktop.portal.RemoteDesktop. No capability leads here.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type Message, type MessageBus, MessageType, Variant } from "@jellybrick/dbus-next";
import { z } from "zod";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { callOn, connectTo } from "./bus.js";

const PORTAL = { destination: "org.freedesktop.portal.Desktop", path: "/org/freedesktop/portal/desktop" };
const DAEMON = { destination: "org.freedesktop.DBus", path: "/org/freedesktop/DBus" };
const REQUEST = "org.freedesktop.portal.Request";
const KEYBOARD = 1;
const POINTER = 2;
const SUCCESS = 0;
const CANCELLED = 1;

const responseSchema = z.tuple([z.number(), z.record(z.string(), z.object({ value: z.unknown() }))]);

/** What the desktop said. `ended` is the portal's word for a dialog that closed in some other way. */
export interface Consent {
  readonly answer: "granted" | "partly" | "denied" | "ended";
  readonly keyboard: boolean;
  readonly pointer: boolean;
}

/** Shows the portal's dialog for keyboard and pointer, and closes the session as soon as it is answered. */
export async function askConsent(address: string | undefined, patience: number): Promise<Consent> {
  if (!address) throw noPortal("DBUS_SESSION_BUS_ADDRESS is not set");
  let timer: NodeJS.Timeout | undefined;
  let bus: MessageBus | undefined;
  const late = new Promise<never>((_, reject) => {
    const message = `the desktop gave no answer in ${patience / 1000}s`;
    const error = new MastboundError("unfinished", message, "Answer its dialog, or give a longer --wait.");
    timer = setTimeout(() => reject(error), patience);
  });
  try {
    bus = await Promise.race([connectTo(address), late]);
    const broken = once(bus, "error").then(([error]) => Promise.reject(error));
    return await Promise.race([converse(bus), broken, late]);
  } catch (error) {
    throw error instanceof MastboundError ? error : noPortal(messageOf(error));
  } finally {
    clearTimeout(timer);
    // The portal closes the requests and sessions of a client that leaves the bus.
    bus?.disconnect();
  }
}

async function converse(bus: MessageBus): Promise<Consent> {
  await callOn(bus, PORTAL, "org.freedesktop.DBus.Peer.Ping");
  const owner = await callOn(bus, DAEMON, "org.freedesktop.DBus.GetNameOwner", "s", PORTAL.destination);
  await callOn(bus, DAEMON, "org.freedesktop.DBus.AddMatch", "s", `type='signal',interface='${REQUEST}'`);

  const request = async (member: string, signature: string, args: unknown[], options: object = {}) => {
    const token = newToken();
    // Listening first, since the response may come before the reply that names its request.
    const response = new Promise<unknown>((resolve) => {
      bus.on("message", ({ type, sender, member, path, body }: Message) => {
        const isResponse = type === MessageType.SIGNAL && sender === owner && member === "Response";
        if (isResponse && path.endsWith(`/${token}`)) resolve(body);
      });
    });
    const method = `org.freedesktop.portal.RemoteDesktop.${member}`;
    const named = { ...options, handle_token: new Variant("s", token) };
    await callOn(bus, PORTAL, method, `${signature}a{sv}`, ...args, named);
    return responseSchema.parse(await response);
  };

  const [created, { session_handle }] = await request("CreateSession", "", [], {
    session_handle_token: new Variant("s", newToken()),
  });
  if (created !== SUCCESS) return refusal(created);
  const path = z.string().parse(session_handle?.value);
  const [selected] = await request("SelectDevices", "o", [path], {
    types: new Variant("u", KEYBOARD | POINTER),
  });
  if (selected !== SUCCESS) return refusal(selected);
  const [started, { devices }] = await request("Start", "os", [path, ""]);
  // After a refusal the portal has closed the session itself.
  if (started !== SUCCESS) return refusal(started);
  await callOn(bus, { ...PORTAL, path }, "org.freedesktop.portal.Session.Close");
  const given = Number(devices?.value ?? 0);
  const [keyboard, pointer] = [(given & KEYBOARD) !== 0, (given & POINTER) !== 0];
  return {
    answer: keyboard && pointer ? "granted" : keyboard || pointer ? "partly" : "denied",
    keyboard,
    pointer,
  };
}

function refusal(response: number): Consent {
  return { answer: response === CANCELLED ? "denied" : "ended", keyboard: false, pointer: false };
}

function newToken(): string {
  return `mastbound_${randomBytes(8).toString("hex")}`;
}

function noPortal(why: string): MastboundError {
  const hint =
    "Run this in a desktop session whose xdg-desktop-portal offers RemoteDesktop, as GNOME's and KDE's do.";
  return new MastboundError("integration_down", `the RemoteDesktop portal cannot be reached: ${why}`, hint);
}
