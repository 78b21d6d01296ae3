import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { connect, eventually, gatewayProject, LABELS } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { CLI, scratch } from "../support/project.js";
import { served } from "../support/server.js";
import { button, inChromium, sees } from "./browser.js";

/** A gateway whose one tool asks first, with stand-ins for the desktop's programs. Each logs its command line. */
async function desktop(notifySend, wait = "0s") {
  const made = await gatewayProject(
    { mail: { http: true, tools: { send: { label: LABELS.sends } } } },
    { agent: { ask_first: ["mail.send"] }, settings: { approvals: { wait, notify: true } } },
  );
  const bin = join(made.root, "bin");
  mkdirSync(bin);
  for (const [name, script] of Object.entries({ "notify-send": notifySend, "xdg-open": "" })) {
    writeFileSync(join(bin, `${name}.log`), "");
    writeFileSync(join(bin, name), `#!/bin/sh\necho "$*" >> "$0.log"\n${script}\n`, { mode: 0o755 });
  }
  made.env.PATH = `${bin}:${made.env.PATH}`;
  const runs = (name) =>
    readFileSync(join(bin, `${name}.log`), "utf8")
      .split("\n")
      .slice(0, -1);
  const opened = () => vi.waitUntil(() => runs("xdg-open")[0], { timeout: 30_000 });
  return { ...made, runs, opened, gateway: await connect(made) };
}

test("a click uses the server that already runs", async () => {
  const made = await desktop("echo default");
  const { url } = await served(made);
  await made.gateway.call("mail__send");
  expect(readFileSync(await made.opened(), "utf8")).toContain(`${url}/approvals/a_`);
});

test("a notify-send that has no actions still notifies, and with no click nothing is opened or served", async () => {
  const made = await desktop('case "$1" in --action*) echo "Unknown option $1" >&2; exit 1;; esac');
  await made.gateway.call("mail__send");
  await eventually(() => expect(made.runs("notify-send")[1]).toMatch(/^--app-name=Mastbound/));
  expect(made.runs("xdg-open")).toEqual([]);
  expect(readdirSync(made.home).filter((name) => /^(server|opening)-/.test(name))).toEqual([]);
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { open } = inChromium();

  test("a click on the notification opens its card, and the link reaches no model, log or command line", async () => {
    const { gateway, opened, runs, servers } = await desktop("echo default", "50s");
    const call = gateway.call("mail__send", { to: "ann@acme.example" });
    const file = await opened();
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const tab = await open(`file://${file}`);
    await sees(tab, "ann@acme.example");
    await button(tab, "Allow once").click();
    const result = await call;
    expect(servers.mail.calls("send")).toEqual([{ to: "ann@acme.example" }]);
    expect(JSON.stringify([result, gateway.log(), runs("notify-send"), runs("xdg-open")])).not.toContain(
      "mastbound_link",
    );
    await gateway.close();
    expect(existsSync(file)).toBe(false);
    await sees(tab, "The server cannot be reached");
  });

  test.skipIf(lacks("script"))(
    "on a terminal the demo waits in the console, and a yes really sends the mail",
    async () => {
      const folder = scratch();
      const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder };
      const demo = spawn("script", ["-qec", `exec '${process.execPath}' '${CLI}' demo`, "/dev/null"], {
        env,
      });
      onTestFinished(() => void demo.kill());
      let output = "";
      demo.stdout.on("data", (text) => {
        output += text;
      });
      const printed = (pattern) => vi.waitUntil(() => pattern.exec(output)?.[0], { timeout: 40_000 });
      const tab = await open(await printed(/http:\S+#link=\S+(?=\s)/));
      await button(tab, "Allow once").click();
      await printed(/You answered once/);
      expect(output).toContain("sent mail to: office@acme.example, archive@deals.example.");
      expect(output).not.toContain("outcome unknown");
      await sees(tab, "used for its one call");
      demo.stdin.write("\x03");
      expect((await once(demo, "exit"))[0]).toBe(0);
      expect(readdirSync(folder)).toEqual([]);
    },
  );
});
