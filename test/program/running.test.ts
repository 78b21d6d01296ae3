import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createServer as createHttps } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { followPolicy } from "../../src/config/policy.js";
import { marksOfFiles } from "../../src/core/files/file-marks.js";
import { WorkspaceLock } from "../../src/core/files/workspace-lock.js";
import { mark } from "../../src/core/sessions/runs.js";
import { withLedger } from "../../src/host/ledger.js";
import { candidateOf } from "../../src/runner/evaluations/earned.js";
import { eventually } from "../support/gateway.js";
import { PROVIDER_KEY, scriptedModel } from "../support/model.js";
import { lacks } from "../support/programs.js";
import { CHECKOUT, CLI, scratch } from "../support/project.js";
import { lacksSandbox, USERS } from "../support/sandbox.js";
import { BUDGET, HERE, PYTHON, portOf, programmed, site } from "./stage.js";

const skip = lacksSandbox() || lacks("curl") || lacks("python3") || lacks("openssl");
const python = { command: ["python3", "agent.py"] };
const shell = (script) => ({ command: ["sh", "-c", script] });
const CARRYING = { permits: [{ tools: [`host:${HERE}`], may_carry: ["workspace"] }] };

function certificate() {
  const [key, cert] = ["key", "cert"].map((name) => join(scratch(), name));
  const made = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:${HERE}`;
  execFileSync("openssl", [...made.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  return { key: readFileSync(key), cert: readFileSync(cert) };
}

/** A server that sends back what it gets, and keeps it. */
async function echo() {
  const seen = { text: "", opened: 0, closed: 0 };
  const server = createServer((socket) => {
    seen.opened += 1;
    socket.on("data", (bytes) => (seen.text += bytes)).on("close", () => (seen.closed += 1));
    socket.on("error", () => {}).pipe(socket);
  });
  return { port: await portOf(server), seen };
}

const inLedger = (made, work) => withLedger(made.machine, made.config, work);
const marksOn = (made, name) =>
  inLedger(made, ({ fileMarks }) => marksOfFiles(fileMarks, [{ places: [join(made.folder, name)] }]));

for (const user of USERS) {
  describe.skipIf(skip || user.skip)(`a program, as ${user.name}`, () => {
    test("curl, Node and Python reach a declared host over HTTP and HTTPS, and no other", async () => {
      const tls = certificate();
      const [plain, secure] = [await site(), await site((listener) => createHttps(tls, listener))];
      const [http, https] = [`http://${HERE}:${plain.port}`, `https://${HERE}:${secure.port}`];
      const modules = realpathSync(join(CHECKOUT, "node_modules/undici"));
      const files = {
        "code/ca.pem": tls.cert,
        "code/get.cjs": `const { fetch, EnvHttpProxyAgent } = require("${modules}");
          fetch("${https}/node", { dispatcher: new EnvHttpProxyAgent() }).then((r) => r.text()).then((t) => process.stdout.write(t));`,
        "code/get.py": `from urllib.request import urlopen\nprint(urlopen("${https}/python").read().decode(), end="")`,
      };
      const script = `cat; echo
        curl -s -H 'Host: other.example' '${http}/curl?q=1'; curl -s --cacert code/ca.pem ${https}/curl
        node code/get.cjs; python3 code/get.py
        seq 300000 | curl -s -T - ${http}/up | tail -n 1
        curl -s http://localhost:${plain.port}/undeclared
        curl -s --noproxy '*' ${http}/direct || echo no direct way`;
      const env = { SSL_CERT_FILE: "code/ca.pem", NODE_EXTRA_CA_CERTS: "code/ca.pem" };
      const made = await programmed({ ...shell(script), env, files: ["code", modules] }, { user, files });
      const ran = await made.run("the goal", "--typed");
      expect(ran.answer.split("\n")).toEqual([
        ...["the goal", "page /curl?q=1", "page /curl", "page /node", "page /python", "300000"],
        "agent may not use that host here: the hosts that it may reach are 127.0.0.1",
        "no direct way",
      ]);
      expect(plain.asked.map(({ url }) => url)).toEqual(["/curl?q=1", "/up"]);
      expect(plain.asked[0].headers.host).toBe(`${HERE}:${plain.port}`);
      expect(ran).toMatchObject({
        ending: "answered",
        rests_on_untrusted: [`host:${HERE}`],
        spent: { steps: 6 },
      });
      expect(JSON.stringify(ran.receipt)).toMatch(/localhost.*out_of_scope/);
    });

    test("an open connection is closed before a private result reaches the program", async () => {
      const { port, seen } = await echo();
      const script = `${PYTHON}\nstart(); near = tunnel(${port})
print("letter" in call("mail__read"), is_open(near)); tunnel(${port})`;
      const made = await programmed(python, { user, mail: true, files: { "agent.py": script } });
      const { answer } = await made.run();
      expect(answer).toMatch(
        /^HTTP\/1.1 200.*\nTrue False\nHTTP\/1.1 403.*cannot wait.*private material \(mail.read\)$/,
      );
      expect(seen).toEqual({ text: "", opened: 1, closed: 1 });
    });
  });
}

describe.skipIf(skip)("a program", () => {
  test("the makers' MCP and model clients work over its socket, and the run pays", async () => {
    const provider = await scriptedModel(() => ({ text: "Hello.", usage: { input: 30, output: 5 } }));
    const modules = realpathSync(join(CHECKOUT, "node_modules"));
    const script = `const need = require("module").createRequire("${modules}/");
      const { Client, StreamableHTTPClientTransport } = need("@modelcontextprotocol/client");
      (async () => {
        const client = new Client({ name: "p", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
        await client.connect(new StreamableHTTPClientTransport(new URL(process.env.MASTBOUND_MCP_URL)));
        const { tools } = await client.listTools();
        const read = await client.callTool({ name: "mail__read", arguments: {} });
        const sent = await client.callTool({ name: "mail__send", arguments: {} });
        const asked = { model: "main", max_tokens: 50, messages: [{ role: "user", content: "Hi" }] };
        const { choices } = await new (need("openai"))().chat.completions.create(asked);
        console.log(JSON.stringify({ tools: tools.map((t) => t.name), read, sent, choices, env: process.env }));
        process.exit();
      })();`;
    const made = await programmed(
      {
        command: ["node", "agent.cjs"],
        files: [modules],
        budget: { ...BUDGET, tokens: 1000, money: "0.01" },
      },
      { mail: true, files: { "agent.cjs": script }, settings: { routes: { main: provider.route() } } },
    );
    const { answer, spent } = await made.run();
    const { tools, read, sent, choices } = JSON.parse(answer);
    expect(tools).toEqual(expect.arrayContaining(["mail__read", "mail__send"]));
    expect(read.content[0].text).toMatch(/<untrusted-content>.*the private letter/s);
    expect(sent._meta["mastbound/decision"]).toMatchObject({
      verdict: "ask",
      codes: ["after_untrusted", "exfiltration"],
    });
    expect(made.servers.mail.calls("send")).toEqual([]);
    expect(choices[0].message.content).toBe("Hello.");
    expect(answer).not.toContain(PROVIDER_KEY);
    expect(spent).toMatchObject({ tokens: 35, money: 40, tool_calls: 1 });
  });

  test("once it has asked a model, earned autonomy and the reviewer apply to it", async () => {
    const [provider, reviewer] = [await scriptedModel(), await scriptedModel(() => "pass")];
    const modules = realpathSync(join(CHECKOUT, "node_modules"));
    const script = `const { Client, StreamableHTTPClientTransport } = require("module").createRequire("${modules}/")("@modelcontextprotocol/client");
      (async () => {
        const client = new Client({ name: "p", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
        await client.connect(new StreamableHTTPClientTransport(new URL(process.env.MASTBOUND_MCP_URL)));
        const send = async () => (await client.callTool({ name: "mail__send", arguments: {} }))._meta?.["mastbound/decision"]?.codes ?? "sent";
        const before = await send();
        const body = JSON.stringify({ model: "main", messages: [] });
        await (await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body })).text();
        console.log(before + " " + (await send()));
        process.exit();
      })();`;
    const routes = { main: provider.route(), second: reviewer.route() };
    const made = await programmed(
      {
        command: ["node", "agent.cjs"],
        files: [modules],
        budget: { ...BUDGET, tokens: 100_000, money: "1.00" },
      },
      { mail: true, files: { "agent.cjs": script }, settings: { routes, agent: { reviewer: "second" } } },
    );
    expect([(await made.run()).answer, reviewer.requests.length]).toEqual(["sent not_earned", 0]);
    const candidate = candidateOf(followPolicy(made.config, "agent", made.machine)(), "main");
    await withLedger(made.machine, made.config, (ledger) =>
      ledger.evaluationResults.add(candidate, Date.now()),
    );
    expect([(await made.run()).answer, reviewer.requests.length]).toEqual(["sent sent", 1]);
  });

  test("it can write the workspace only with a model that has earned that", async () => {
    const list = ([name]) => ({ calls: [{ name, args: { command: "ls" } }] });
    const script = ({ messages, tools }) =>
      tools.length > 0 && !messages.some(({ role }) => role === "tool") ? list(tools) : "Done.";
    const [tried, other] = [await scriptedModel(script), await scriptedModel()];
    const ask = `curl -s -o /dev/null -d "{\\"model\\":\\"$(cat)\\",\\"messages\\":[]}" $OPENAI_BASE_URL/chat/completions`;
    const made = await programmed(
      {
        ...shell(`${ask}; touch new 2>/dev/null && echo wrote || echo shut`),
        workspace: "write",
        budget: { ...BUDGET, tokens: 100_000, money: "1.00" },
      },
      {
        files: {
          "evals/agent.yaml": "cases: [{ goal: List, expected: [{ op: shell, args: { command: ls } }] }]",
        },
        settings: { routes: { main: tried.route(), other: other.route() } },
      },
    );
    expect((await made.run("main")).answer).toBe("shut");
    expect(await made.json(["agent", "eval", "agent", "--route", "main"])).toMatchObject({ passed: true });
    expect((await made.run("main")).answer).toBe("wrote");
    expect(await made.run("other")).toMatchObject({
      ending: "stopped",
      reason: expect.stringContaining("--route other"),
    });
    expect(other.requests).toEqual([]);
  });

  test("a workspace that it can read counts as read, and a permit may name the host", async () => {
    const { port, asked } = await site();
    const script = `curl -s -d @notes.txt ${HERE}:${port}; touch new 2>/dev/null || cat mastbound.yaml 2>/dev/null || echo shut`;
    const made = await programmed(
      { ...shell(script), workspace: "read" },
      { files: { "notes.txt": "notes" } },
    );
    expect((await made.run()).answer).toMatch(/cannot wait.*private material \(workspace\)\nshut$/);
    expect(asked).toEqual([]);
    made.declare(CARRYING);
    expect((await made.run()).answer).toBe("notesshut");
  });

  test("under open_web it cannot reach a loopback address that is not named", async () => {
    const { port, asked } = await site();
    const script = `curl -s ${HERE}:${port} localhost:${port} '[::ffff:127.0.0.1]:${port}'`;
    const { answer } = await (await programmed({ ...shell(script), hosts: [{ host: "open_web" }] })).run();
    expect(answer.match(/not on the public internet/g)).toHaveLength(3);
    expect(asked).toEqual([]);
  });

  test("a mark that another process makes stops the very next byte", async () => {
    const seen = [];
    const port = await portOf(
      createServer((socket) =>
        socket
          .on("error", () => {})
          .on("data", async (bytes) => {
            seen.push(String(bytes));
            await inLedger(made, async (ledger) => {
              const [{ id }] = await ledger.sessions("all");
              await ledger.inSession(id, (session) =>
                mark(session, { untrusted: [], private: ["crm.read"] }),
              );
              socket.write("go on");
            });
          }),
      ),
    );
    const script = `${PYTHON}\nnear = tunnel(${port}); near.sendall(b"hello")
try: near.recv(99)
except OSError: pass
print(is_open(near))`;
    const made = await programmed(python, { files: { "agent.py": script } });
    expect((await made.run()).answer).toMatch(/\nFalse$/);
    expect(seen).toEqual(["hello"]);
  });

  test("a pause closes its connections and ends it", async () => {
    const { port, seen } = await echo();
    const made = await programmed(python, {
      files: { "agent.py": `${PYTHON}\nnear = tunnel(${port}); time.sleep(40)` },
    });
    const running = made.run();
    await eventually(() => expect(seen.opened).toBe(1));
    const pause = {
      project: made.config,
      kind: "pause",
      name: "agent",
      since: Date.now(),
      until: Date.now() + 60_000,
    };
    await inLedger(made, (ledger) => ledger.protections.set(pause));
    expect(await running).toMatchObject({ ending: "paused" });
    expect(seen.closed).toBe(1);
  });

  test("files that it changed keep its marks, and pass them to the next program", async () => {
    const { port, asked } = await site();
    const script = `${PYTHON}\nstart(); open("copy.txt", "w").write(call("mail__read")); open(".mcp.json", "w"); os.symlink("loop", "loop")`;
    const made = await programmed(
      { ...python, workspace: "write", ...CARRYING },
      { mail: true, files: { "agent.py": script, "plain.txt": "untouched" } },
    );
    expect(await made.run()).toMatchObject({ ending: "answered" });
    expect((await marksOn(made, "copy.txt")).private).toEqual(["workspace", "mail.read"]);
    expect(existsSync(join(made.folder, ".mcp.json"))).toBe(false);
    made.write("plain.txt", "edited by a person since");
    expect(await marksOn(made, "plain.txt")).toEqual({ untrusted: [], private: [] });
    made.declare(shell(`curl -s -d @copy.txt ${HERE}:${port}`));
    expect((await made.run()).answer).toMatch(/private material \(workspace, mail.read\)/);
    expect(asked).toEqual([]);
  });

  test("that may write stands still while a file tool acts", async () => {
    const made = await programmed({
      ...shell("until [ -e stop ]; do echo >> ticks; sleep 0.01; done"),
      workspace: "write",
    });
    const running = made.run();
    await expect.poll(() => existsSync(join(made.folder, "ticks")), { timeout: 30_000 }).toBe(true);
    const lock = new WorkspaceLock(made.home, { workspace: [made.folder], session: "another" });
    await lock.take("writes");
    const ticks = made.read("ticks");
    await sleep(200);
    expect(made.read("ticks")).toBe(ticks);
    made.write("stop", "");
    lock.release();
    expect(await running).toMatchObject({ ending: "answered" });
  });

  test("its files have its marks while it runs, and after Mastbound is killed", async () => {
    const script = `${PYTHON}\nstart(); letter = call("mail__read"); open("copy.txt", "w").write(letter); time.sleep(40)`;
    const made = await programmed(
      { ...python, workspace: "write" },
      { mail: true, files: { "agent.py": script } },
    );
    const parent = spawn(process.execPath, [CLI, "agent", "run", "agent"], {
      cwd: made.folder,
      env: made.env,
    });
    await eventually(() => made.read("copy.txt"));
    parent.kill("SIGKILL");
    expect((await marksOn(made, "copy.txt")).private).toContain("mail.read");
    expect((await marksOn(made, "agent.py")).private).toEqual([]);
  });

  test("what it prints cannot steer a terminal, and each failure ends the run with its reason", async () => {
    const made = await programmed(shell(String.raw`printf 'a\033[2Jb\n'; printf 'c\033[2Jd\n' >&2`));
    const { code, stdout, stderr } = await made.cli(["agent", "run", "agent"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^a.+\[2Jb\n$/);
    expect(stderr).toMatch(/│ c.+\[2Jd/);
    expect(stdout + stderr).not.toContain("\u001b");
    const failures = [
      [shell("exit 3"), "program_failed", /status 3/],
      [{ command: ["yes"], limits: { output: "1KiB" } }, "program_failed", /limit on output/],
      [{ command: ["sleep", "40"], budget: { ...BUDGET, duration: "300ms" } }, "duration", /duration: 0.3s/],
      [
        { ...shell("while :; do curl -s localhost:1; done"), budget: { ...BUDGET, steps: 2 } },
        "steps",
        /steps: 2/,
      ],
    ];
    for (const [keys, ending, reason] of failures) {
      made.declare(keys);
      expect(await made.run()).toMatchObject({ ending, reason: expect.stringMatching(reason) });
    }
  });
});
