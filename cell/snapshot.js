// Boots an image under QEMU, waits until its app shows, and saves the machine: node snapshot.js FOLDER MIB
import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { shellWord } from "../dist/platform/shell.js";
import { GuestLine } from "../dist/tools/desktop/lines.js";
import { Monitor } from "../dist/tools/desktop/monitor.js";
import { machineOf, qemu, qmpOn, SOCKETS } from "../dist/tools/desktop/qemu.js";

const LONGEST_BOOT = 15 * 60_000;

const folder = resolve(process.argv[2]);
const partial = join(folder, "state.partial");
const home = mkdtempSync(join(tmpdir(), "mastbound-snapshot-"));
const started = Date.now();
const monitor = await Monitor.start(home, {
  program: qemu(folder).program,
  args: machineOf(folder, Number(process.argv[3])),
});
try {
  const line = new GuestLine(await monitor.connect(SOCKETS.helper));
  const qmp = await qmpOn(await monitor.connect(SOCKETS.control));
  await untilSettled(line);
  console.log(`The app showed after ${Math.round((Date.now() - started) / 1000)}s.`);
  await qmp("stop");
  await qmp("migrate", { uri: `exec:cat >${shellWord(partial)}` });
  for (let status; status !== "completed"; status = await qmp("query-migrate")) {
    if (status === "failed") throw new Error("QEMU could not save the machine");
    await sleep(100);
  }
  renameSync(partial, join(folder, "state"));
} catch (error) {
  console.error(`error: ${error.message}\nhint: Check that --app opens a window. ${monitor.said}`);
  process.exitCode = 2;
} finally {
  await monitor.destroy();
  rmSync(home, { recursive: true });
}

/** Waits until the screen shows something, and the same twice. */
async function untilSettled(line) {
  for (let last; Date.now() < started + LONGEST_BOOT; await sleep(2000)) {
    const screen = await line.ask(JSON.stringify({ op: "read" }), LONGEST_BOOT);
    if (screen === last && JSON.parse(screen).elements.length > 0) return;
    last = screen;
  }
  throw new Error("the app showed no window, or never came to rest");
}
