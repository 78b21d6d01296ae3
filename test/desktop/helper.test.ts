import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lacks } from "../support/programs.js";
import { CHECKOUT, scratch } from "../support/project.js";
import { writeAndSave } from "./mousepad.js";
import { desk, privateBus, standIn, startGroup } from "./world.js";

const A11Y_SERVICE = "/usr/share/dbus-1/services/org.a11y.Bus.service";
const lacking =
  ["Xvfb", "dbus-run-session", "mousepad", "xdotool", "setpriv"].some((name) => lacks(name)) ||
  lacks("at-spi2-core", existsSync(A11Y_SERVICE));

test.skipIf(lacking)("the shipped helper works a real GTK app, which saves only after a yes", async () => {
  const home = scratch();
  const socket = join(home, "helper.sock");
  const session = [
    join(CHECKOUT, "cell/session.sh"),
    join(CHECKOUT, "dist/cell/helper.cjs"),
    socket,
    "mousepad",
  ];
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    XDG_RUNTIME_DIR: home,
    LANG: "C.UTF-8",
    GIO_USE_VFS: "local",
  };
  mkdirSync(join(home, "services"));
  copyFileSync(A11Y_SERVICE, join(home, "services/org.a11y.Bus.service"));
  const config = privateBus(home, `<servicedir>${home}/services</servicedir>`);
  startGroup("dbus-run-session", [config, ...session], env);
  await expect.poll(() => existsSync(socket), { timeout: 30_000 }).toBe(true);

  const world = await desk(standIn("firecracker", socket));
  const written = await writeAndSave(world, await world.start());
  expect(readFileSync(join(home, "note.txt"), "utf8")).toBe(written);
});
