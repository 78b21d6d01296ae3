import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { chmodSync, existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openPreview } from "../../src/sandbox/preview/browser.js";
import { previewProxy } from "../../src/sandbox/preview/proxy.js";
import { lacks } from "../support/programs.js";
import { lacksSandbox } from "../support/sandbox.js";
import { withShell } from "./world.js";

const SOON = { timeout: 60_000 };

/** A dev server that notes what it is asked for, and whose page tries each way to the person's own machine. */
const serverFor = (tcp, udp) => `
const page = \`<img src="http://127.0.0.1:${tcp}/image"><link rel="preconnect" href="http://localhost:${tcp}"><script>
  new WebSocket("ws://localhost:5173/reload"); new WebSocket("ws://localhost:${tcp}/");
  const iceServers = [{ urls: "stun:127.0.0.1:${udp}" }, { urls: "turn:127.0.0.1:${tcp}?transport=tcp", username: "a", credential: "b" }];
  const peer = new RTCPeerConnection({ iceServers });
  Object.assign(document.createElement("a"), { href: "data:,a", download: "planted.txt" }).click();
  peer.createDataChannel("x"); peer.setLocalDescription();
  fetch("http://localhost:${tcp}/fetch", { mode: "no-cors" }).finally(() => setTimeout(async () => {
    await fetch("/posted", { method: "POST", body: "body" });
    location = "http://localhost:${tcp}/left";
  }, 1000));
</script>\`;
const note = (text) => require("fs").appendFileSync("asked", text + "\\n");
require("http").createServer((asked, answer) => {
  note(asked.url);
  asked.on("data", note).on("end", () => answer.setHeader("content-type", "text/html").end(page));
}).on("upgrade", ({ url }, socket) => (note(url), socket.destroy())).listen(5173, () => note("up"));`;

// Only root can start a process as another user.
test.skipIf(process.platform !== "linux" || process.getuid() !== 0 || lacks("curl"))(
  "a preview's proxy answers no other user of the machine",
  async () => {
    const proxy = await previewProxy("no conversation");
    onTestFinished(() => void proxy.close().closeAllConnections());
    const words = ["-qs", "-x", `http://127.0.0.1:${proxy.address().port}`, "http://elsewhere.test/"];
    const answerTo = (uid) =>
      new Promise((resolve) =>
        execFile("curl", words, { uid, cwd: "/", env: { PATH: "/usr/bin:/bin" } }, (_, text) =>
          resolve(text),
        ),
      );
    expect([await answerTo(0), await answerTo(65534)]).toEqual([expect.stringContaining("A preview"), ""]);
  },
);

test.skipIf(lacksSandbox() || lacks("chromium"))(
  "a preview shows the sandbox's server, and its page reaches nothing outside",
  async () => {
    const reached = [];
    const tcp = createServer((socket) => reached.push(socket.destroy() && "tcp")).listen(0, "127.0.0.1");
    const udp = createSocket("udp4", () => reached.push("udp")).bind(0, "127.0.0.1");
    await Promise.all([once(tcp, "listening"), once(udp, "listening")]);
    onTestFinished(() => void [tcp.close(), udp.close()]);
    const { call, write, read, folder, home, cli } = await withShell();
    write("serve.cjs", serverFor(tcp.address().port, udp.address().port));
    const own = join(folder, "../own");
    const start = 'exec chromium --headless --disable-gpu --remote-debugging-port=0 "$@"';
    write("../own/Downloads/kept", "");
    write("../browser", `#!/bin/sh\nHOME=${own} ${start}\n`);
    chmodSync(join(folder, "../browser"), 0o755);
    expect(await cli(["preview", "5173"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("nothing in"),
    });

    const stopping = new AbortController();
    const server = call("shell", { command: "node serve.cjs" }, { signal: stopping.signal });
    onTestFinished(async () => void (await [stopping.abort(), server][1]));
    await expect.poll(() => existsSync(join(folder, "asked")), SOON).toBe(true);
    const preview = await openPreview(home, 5173, join(folder, "../browser"));
    onTestFinished(async () => void (await [preview.close(), preview.closed][1]));
    await expect
      .poll(() => read("asked").split("\n"), SOON)
      .toEqual(expect.arrayContaining(["/", "/reload", "body"]));
    await new Promise((resolve) => setTimeout(resolve, 500));
    expect(reached).toEqual([]);
    expect(existsSync(join(own, "Downloads/planted.txt"))).toBe(false);
  },
);
