import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { interface as dbusInterface, Message, Variant } from "@jellybrick/dbus-next";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { callOn, connectTo } from "../../src/tools/desktop/bus.js";
import { askConsent } from "../../src/tools/desktop/consent.js";
import { lacks } from "../support/programs.js";
import { afterTheseTests, CLI, run, scratch } from "../support/project.js";
import { privateBus, startGroup } from "./world.js";

const PORTAL = "/usr/libexec/xdg-desktop-portal";
const BACK_END = "org.freedesktop.impl.portal.desktop.test";
const REMOTE = "org.freedesktop.impl.portal.RemoteDesktop";
const DAEMON = { destination: "org.freedesktop.DBus", path: "/org/freedesktop/DBus" };

const consent = (env, ...args) => run(process.execPath, [CLI, "desktop", "consent", ...args], { env });

describe.skipIf(lacks("dbus-daemon") || lacks("xdg-desktop-portal", existsSync(PORTAL)))(
  "the real portal",
  () => {
    const cleanUp = afterTheseTests();
    let address, answer, calls;

    /** Stands in for the desktop's own dialog, which gives `answer`, or none. */
    function serveDialog(bus) {
      class Remote extends dbusInterface.Interface {
        AvailableDeviceTypes = 7;
      }
      Remote.configureMembers({ properties: { AvailableDeviceTypes: { signature: "u", access: "read" } } });
      bus.export("/org/freedesktop/portal/desktop", new Remote(REMOTE));
      bus.addMethodHandler((message) => {
        if (!message.interface.startsWith("org.freedesktop.impl.portal.")) return false;
        const { member, body } = message;
        const reply = (...sent) => bus.send(Message.newMethodReturn(message, ...sent));
        calls.push(
          member === "SelectDevices"
            ? `SelectDevices ${body[3].types.value}`
            : `${message.interface.split(".").at(-1)}.${member}`,
        );
        if (member === "Close") reply();
        else if (member !== "Start") reply("ua{sv}", [0, {}]);
        else if (answer) reply("ua{sv}", [answer.response, { devices: new Variant("u", answer.devices) }]);
        return true;
      });
      return bus.requestName(BACK_END, 0);
    }

    beforeEach(() => {
      calls = [];
    });

    beforeAll(async () => {
      const home = scratch(cleanUp);
      address = `unix:path=${home}/bus`;
      mkdirSync(join(home, "portals"));
      writeFileSync(
        join(home, "portals/test.portal"),
        `[portal]\nDBusName=${BACK_END}\nInterfaces=${REMOTE};\nUseIn=test\n`,
      );
      const env = {
        PATH: process.env.PATH,
        HOME: home,
        XDG_RUNTIME_DIR: home,
        XDG_CURRENT_DESKTOP: "test",
        XDG_DESKTOP_PORTAL_DIR: join(home, "portals"),
        DBUS_SESSION_BUS_ADDRESS: address,
        DBUS_SYSTEM_BUS_ADDRESS: address,
      };
      const daemon = startGroup("dbus-daemon", [privateBus(home), "--print-address"], env, cleanUp);
      await once(daemon.stdout, "data");
      await expect(askConsent(address, 30_000)).rejects.toThrow("portal cannot be reached");
      const bus = await connectTo(address);
      cleanUp(() => bus.disconnect());
      await serveDialog(bus);
      startGroup(PORTAL, [], env, cleanUp);
      while (
        !(await callOn(
          bus,
          DAEMON,
          "org.freedesktop.DBus.NameHasOwner",
          "s",
          "org.freedesktop.portal.Desktop",
        ))
      )
        await new Promise((resolve) => setTimeout(resolve, 50));
    });

    test("grants keyboard and pointer, and the session is closed at once", async () => {
      answer = { response: 0, devices: 3 };
      const { code, stdout } = await consent({ DBUS_SESSION_BUS_ADDRESS: address }, "--json");
      expect([code, JSON.parse(stdout)]).toEqual([0, { answer: "granted", keyboard: true, pointer: true }]);
      expect(calls).toEqual([
        "RemoteDesktop.CreateSession",
        "SelectDevices 3",
        "RemoteDesktop.Start",
        "Session.Close",
      ]);
    });

    test("reports a denial as a no", async () => {
      answer = { response: 1, devices: 0 };
      const denied = await consent({ DBUS_SESSION_BUS_ADDRESS: address });
      expect(denied).toMatchObject({ code: 1, stdout: expect.stringMatching(/^Denied/), stderr: "" });
      await expect.poll(() => calls).toContain("Session.Close");
    });

    test("does not report half of a grant as a whole one", async () => {
      answer = { response: 0, devices: 2 };
      expect(await askConsent(address, 30_000)).toEqual({ answer: "partly", keyboard: false, pointer: true });
    });

    test("closes the session of a dialog that nobody answers", async () => {
      answer = undefined;
      await expect(askConsent(address, 1000)).rejects.toThrow("gave no answer in 1s");
      await expect.poll(() => calls, { timeout: 10_000 }).toContain("Session.Close");
    });
  },
);

test("with no session bus, consent says so", async () => {
  await expect(askConsent(undefined, 1000)).rejects.toThrow("DBUS_SESSION_BUS_ADDRESS is not set");
  await expect(askConsent(`unix:path=${scratch()}/none`, 30_000)).rejects.toThrow("portal cannot be reached");
});
