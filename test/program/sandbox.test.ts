import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { seccompFilter } from "../../src/sandbox/confinement/seccomp.js";
import { confinable, systemProgram } from "../../src/sandbox/confinement/system.js";
import { lacksNode22, NODE_22 } from "../support/programs.js";
import { CHECKOUT, run, scratch } from "../support/project.js";
import { handTo, lacksSandbox, USERS } from "../support/sandbox.js";

const CONFINE = join(CHECKOUT, "test/program/confine.js");
const MIB = 1024 * 1024;

function workspace(user, files = {}, links = {}) {
  const root = scratch();
  const folder = join(root, "work");
  const at = (path) => join(folder, path);
  fs.mkdirSync(folder);
  for (const path of Object.keys({ ...files, ...links }))
    fs.mkdirSync(dirname(at(path)), { recursive: true });
  for (const [path, content] of Object.entries(files)) fs.writeFileSync(at(path), content);
  for (const [path, target] of Object.entries(links)) fs.symlinkSync(target, at(path));
  const words = (script, { limits = {}, ...more } = {}) => {
    handTo(user, root);
    const given = {
      cwd: folder,
      writable: [folder],
      readable: [],
      hidden: [at("a/state")],
      inUse: [at("site")],
    };
    const all = { time: 30_000, memory: 512 * MIB, processes: 64, output: MIB, ...limits };
    return [CONFINE, JSON.stringify({ command: ["sh", "-c", script], ...given, limits: all, ...more })];
  };
  // As a careless parent would, it leaves a file open for Mastbound to inherit.
  const left = fs.openSync(CONFINE, "r");
  onTestFinished(() => fs.closeSync(left));
  const stdio = ["pipe", "pipe", "pipe", ...Array(197).fill("ignore"), left];
  const options = { ...user.ids, stdio, env: { SECRET: "of the parent" } };
  const sh = async (script, more = {}) =>
    JSON.parse((await run(process.execPath, words(script, more), options)).stdout);
  const start = (script) => spawn(process.execPath, words(script), options);
  return { root, folder, at, sh, start, read: (path) => fs.readFileSync(at(path), "utf8") };
}

/** A script that prints each of these commands that succeeds. */
const whichWork = (commands) =>
  commands.map((each) => `(${each}) >/dev/null 2>&1 && echo '${each}'`).join("\n");

async function listening(...where) {
  const server = createServer((socket) => socket.end()).listen(...where);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return server;
}

// Under Node 20, .ci/run gives this one from conda-forge, whose libraries lie outside the system's folders.
test.skipIf(lacksSandbox() || lacksNode22())("a Node that is not the system's runs inside too", async () => {
  const given = {
    command: ["node", "-p", "process.execPath"],
    cwd: "/",
    limits: { memory: 1024 * MIB, processes: 64 },
  };
  const nothing = { writable: [], readable: [], hidden: [], inUse: [] };
  const { stdout } = await run(NODE_22, [CONFINE, JSON.stringify({ ...given, ...nothing })]);
  expect(JSON.parse(stdout)).toMatchObject({ status: 0, stdout: `${fs.realpathSync(NODE_22)}\n` });
});

for (const user of USERS) {
  describe.skipIf(user.skip || lacksSandbox())(`the sandbox, as ${user.name}`, () => {
    test("a program works in its workspace with an empty environment, and says what it changed", async () => {
      const { sh, at, read } = workspace(user, { "old.txt": "old", "same.txt": "same" });
      const script =
        "echo new > old.txt; mkdir d; touch -d 2001-01-01 d/f; env; echo oops > /dev/stderr; exit 3";
      const ended = await sh(script, { env: { GIVEN: "yes" } });
      expect(ended).toMatchObject({ status: 3, stderr: "oops\n", setAside: [] });
      expect(ended.stdout.match(/^\w+/gm).sort()).toEqual(["GIVEN", "HOME", "LANG", "PATH", "PWD"]);
      expect(ended.changed.sort()).toEqual(["d", "d/f", "old.txt"].map(at));
      expect(read("old.txt")).toBe("new\n");
    });

    test("a program cannot read the state folder or change a protected file", async () => {
      const files = {
        ...{ "a/state/key": "k", ".git/config": "c", "deep/er/.mcp.json": "m", "site/page.md": "p" },
        ...{ "mastbound.yaml": "y", "agents/a.yaml": "a", "scripts/hook": "h", ".claude/notes": "n" },
        ...{ "../outside": "o", ".github/workflows/ci.yml": "w" },
      };
      const { sh, read } = workspace(user, files, { ".git/hooks/pre-commit": "../../scripts/hook" });
      const changes = [".git/config", ".git/hooks/x", "deep/er/.mcp.json", "site/page.md", "mastbound.yaml"];
      const allowed = [
        "echo > deep/er/plain",
        "echo > .github/workflows/ci.yml",
        "echo > /tmp/x",
        "echo > /dev/null",
      ];
      const { stdout } = await sh(
        whichWork([
          ...[...changes, "agents/b.yaml", "scripts/hook", ".claude/settings.json"].map(
            (path) => `echo x > ${path}`,
          ),
          ...[".git", "deep", "deep/er", "scripts", "a", "a/state"].map((path) => `mv ${path} moved`),
          ...[
            "cat a/state/key",
            "cat ../outside",
            "test -e /etc/shadow",
            "test -e /sys",
            "rm deep/er/.mcp.json",
          ],
          ...[
            "ln .git/config linked",
            "umount .git",
            "unshare -Urm true",
            "test -w /usr",
            "test -w /proc/sys/vm",
          ],
          ...[
            "grep ' /dev/null rw' /proc/self/mountinfo && test $(id -u) = 0",
            "mkdir /new",
            "mkdir /dev/new",
          ],
          ...["grep -a SECRET /proc/1/environ", ...allowed],
        ]),
      );
      expect(stdout.trim().split("\n")).toEqual(allowed);
      expect(changes.slice(2).map(read)).toEqual(["m", "p", "y"]);
    });

    test("a protected name that a program creates does not survive the run", async () => {
      const links = { ".cursor": "shared", ".husky": "nowhere" };
      const { sh, at, folder } = workspace(user, { "sub/agents/mine.ts": "kept", "shared/x": "" }, links);
      const { setAside, stderr } = await sh(`
        echo x > .mcp.json; echo x > sub/mastbound.yaml; mkdir site nowhere; ln -s sub .claude
        mkdir -p staged/hooks shut; echo x > staged/hooks/x; mv staged sub/.git
        echo x > shut/.MCP.json; chmod 0 shut; echo x > made; mv -T made .cursor
        odd=$(printf 'b\\377'); mkdir $odd; echo x > $odd/.mcp.json`);
      expect(stderr).toBe("");
      const made = [
        ".mcp.json",
        "sub/mastbound.yaml",
        "site",
        "nowhere",
        ".claude",
        "sub/.git",
        "shut/.MCP.json",
      ];
      expect(setAside.map(({ from }) => from).sort()).toEqual(
        [...made, ".cursor", "b\ufffd/.mcp.json"].map(at).sort(),
      );
      expect(made.filter((path) => fs.existsSync(at(path)))).toEqual([]);
      expect(fs.readlinkSync(at(".cursor"))).toBe("shared");
      expect(fs.readdirSync(join(folder, "sub/agents"))).toEqual(["mine.ts"]);
      expect(fs.readFileSync(setAside.find(({ from }) => from === at(".mcp.json")).to, "utf8")).toBe("x\n");
    });

    test("a program dies with Mastbound, and what it planted is still set aside", async () => {
      const { start, at, read } = workspace(user);
      const parent = start("echo x > .mcp.json; while :; do echo >> beats; sleep 0.02; done");
      await vi.waitFor(() => read("beats"), 20_000);
      parent.kill("SIGKILL");
      await vi.waitFor(() => expect(fs.readdirSync(at("."))).not.toContain(".mcp.json"), 20_000);
      const beats = read("beats");
      await new Promise((resolve) => setTimeout(resolve, 100));
      expect(read("beats")).toBe(beats);
    });

    test("a program reaches no port, Unix socket or pipe of the host, only its own socket", async () => {
      const { sh, at } = workspace(user, {
        "try.py": `
import ctypes, os, sys
from socket import *
def attempt(name, act):
    try: act(); print(name)
    except OSError: pass
attempt("port", lambda: create_connection(("127.0.0.1", int(sys.argv[1]))))
attempt("unix", lambda: socket(AF_UNIX).connect("host.sock"))
attempt("pipe", lambda: os.open("pipe", os.O_RDWR))
attempt("datagram pair", lambda: socketpair(AF_UNIX, SOCK_DGRAM))
attempt("stream pair", socketpair)
attempt("interfaces", if_nameindex)
libc = ctypes.CDLL(None, use_errno=True)
print("io_uring", libc.syscall(425, 1, 0), ctypes.get_errno())
attempt("inherited file", lambda: os.pread(200, 1, 0))`,
      });
      const [port] = await Promise.all([listening(0, "127.0.0.1"), listening(at("host.sock"))]);
      execFileSync("mkfifo", [at("pipe")]);
      const { stdout } = await sh(`python3 try.py ${port.address().port}; curl -s 127.0.0.1:3128`, {
        socket: true,
      });
      expect(stdout).toBe("stream pair\ninterfaces\nio_uring -1 38\nfrom outside");
    });

    test("commands of one conversation share /tmp and a loopback, and no other has either", async () => {
      const { sh, root, at } = workspace(user);
      const within = (id, more = {}) => ({ home: join(root, "state"), conversation: { id }, ...more });
      const serve = `require("http").createServer((q, a) => { a.end("served"); q.url === "/stop" && process.exit() })
        .listen(5173, "127.0.0.1", () => require("fs").writeFileSync("up", ""))`;
      const server = sh(`echo kept | tee /tmp/note ~/note; node -e '${serve}'`, within("a"));
      await expect.poll(() => fs.existsSync(at("up")), { timeout: 30_000 }).toBe(true);
      const port = (await listening(0, "127.0.0.1")).address().port;
      const look = `cat /tmp/note ~/note; curl -s 127.0.0.1:5173; curl -s 127.0.0.1:${port}; echo " $?"`;
      expect((await sh(look, within("a"))).stdout).toBe("kept\nkept\nserved 7\n");
      expect((await sh(look, within("b"))).stdout).toBe(" 7\n");
      // Nor could the server use the way out that this one has.
      expect((await sh(look, within("a", { socket: true }))).stdout).toBe("kept\nkept\n 7\n");
      await sh("curl -s 127.0.0.1:5173/stop", within("a"));
      expect((await server).status).toBe(0);
    });

    test("a conversation's command uses Unix sockets of its own, and none of the host's", async () => {
      const canTellThemApart = Number(execFileSync("perl", ["-e", "print syscall(444, 0, 0, 1)"])) >= 9;
      const { sh, root, at } = workspace(user, {
        "try.py": `
import os, sys, time
from socket import *
try: socket(AF_UNIX)
except OSError: open("waits", "w"); print("None"); sys.exit()
def reaches(path):
    return socket(AF_UNIX).connect_ex(path) == 0
os.remove("stale.sock")
for path in "stale.sock", "/tmp/own.sock":
    server = socket(AF_UNIX); server.bind(path); server.listen()
    print(reaches(path))
os.renames("stale.sock", "moved/stale.sock")
print(reaches("host.sock"))
open("waits", "w")
while not os.path.exists("go"): time.sleep(0.02)
print(reaches("late.sock"))`,
      });
      execFileSync("python3", ["-c", "from socket import *; socket(AF_UNIX).bind('stale.sock')"], {
        cwd: at(""),
      });
      await listening({ path: at("host.sock"), writableAll: true });
      const running = sh("python3 try.py", { home: join(root, "state"), conversation: { id: "a" } });
      await expect.poll(() => fs.existsSync(at("waits")), { timeout: 30_000 }).toBe(true);
      await listening({ path: at("late.sock"), writableAll: true });
      fs.writeFileSync(at("go"), "");
      expect((await running).stdout).toBe(canTellThemApart ? "True\nTrue\nFalse\nFalse\n" : "None\n");
    });

    test("a link left in a lasting /tmp cannot lead a later mount outside", async () => {
      const { sh, root } = workspace(user);
      const [later, outside] = [join(scratch(), "deep/tools"), join(root, "outside")];
      for (const folder of [later, outside]) fs.mkdirSync(folder, { recursive: true });
      handTo(user, join(later, "../.."));
      const within = { home: join(root, "state"), conversation: { id: "a" } };
      const tops = [later, root, "/tmp/home"].map((path) => path.split("/").slice(0, 3).join("/"));
      await sh(tops.map((top) => `mv ${top} ${top}~; ln -sT /oldroot${outside} ${top}`).join("\n"), within);
      expect((await sh("true", within)).status).toBe(0);
      expect((await sh(`ls ${later}`, { ...within, readable: [later] })).status).toBe(0);
      expect(fs.readdirSync(outside)).toEqual([]);
    });

    test("limits on time, output, processes and memory hold", async () => {
      const { sh } = workspace(user, {
        "forks.py": `
import os, time
for made in range(50):
    try: child = os.fork()
    except OSError: break
    if child == 0: time.sleep(20); os._exit(0)
print(made)`,
      });
      const holding = (size) => `python3 -c 'import time; b = b"x" * (${size} << 20); time.sleep(20)'`;
      const memory = { limits: { memory: 64 * MIB } };
      const [slow, loud, many, large, together, written, reserved] = await Promise.all([
        sh("trap '' TERM; setsid sleep 20 & sleep 20", { limits: { time: 200 } }),
        sh("yes", { limits: { output: 1000 } }),
        sh("exec python3 forks.py", { limits: { processes: 10 } }),
        sh(holding(100), memory),
        sh(`${holding(40)} & ${holding(40)}`, memory),
        sh("head -c 70M /dev/zero > /tmp/big", memory),
        sh("python3 -c 'import mmap; mmap.mmap(-1, 512 << 20, mmap.MAP_PRIVATE)'", memory),
      ]);
      expect(slow).toMatchObject({ stopped: "time", status: 137 });
      expect(loud).toMatchObject({ stopped: "output", stdout: "y\n".repeat(500) });
      expect(many.stdout).toBe("9\n");
      expect([large.stopped, together.stopped]).toEqual(["memory", "memory"]);
      expect(written.stderr).toContain("No space left");
      expect(reserved).toMatchObject({ status: 0, stderr: "" });
    });
  });
}

test("without a working sandbox nothing is run, and the error says why", () => {
  expect(() => confinable({ platform: "darwin", arch: "arm64" })).toThrow(
    /nothing was run.*needs Linux.*darwin/,
  );
  expect(() => confinable({ platform: "linux", arch: "s390x" })).toThrow(/no system-call filter for s390x/);
  expect(() => systemProgram("bwrap", [scratch()])).toThrow(/bwrap is not installed/);
});

test.skipIf(lacksSandbox())(
  "where user namespaces are forbidden, a program is refused and not run unconfined",
  async () => {
    const folder = scratch();
    const limits = { memory: 512 * MIB, processes: 64 };
    const given = {
      command: ["touch", "ran"],
      cwd: folder,
      writable: [folder],
      readable: [],
      hidden: [],
      inUse: [],
      limits,
    };
    const forbidding = ["--unshare-user", "--disable-userns", "--uid", "1000", "--dev-bind", "/", "/"];
    const { stdout } = await run("bwrap", [...forbidding, process.execPath, CONFINE, JSON.stringify(given)]);
    expect(JSON.parse(stdout)).toMatchObject({
      code: "no_sandbox",
      hint: expect.stringMatching(/user namespaces/),
    });
    expect(fs.readdirSync(folder)).toEqual([]);
  },
);

/** What the kernel would answer: a small interpreter of the five instructions that the filter uses. */
function verdict(filter, arch, number, ...args) {
  const data = { 0: number, 4: arch, 16: args[0], 24: args[1], 32: args[2] };
  for (let at = 0, held = 0; ; at += 8) {
    const [code, value] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    if (code === 0x06) return { 2147418112: "allow", 2147483648: "kill" }[value] ?? "error";
    if (code === 0x20) held = data[value] ?? 0;
    else if (code === 0x54) held &= value;
    else at += 8 * filter[at + ((code === 0x15 ? held === value : held >= value) ? 2 : 3)];
  }
}

test.each([
  { processor: "x64", arch: 0xc000003e, narrow: 0x40000003, socket: 41, ioctl: 16 },
  { processor: "arm64", arch: 0xc00000b7, narrow: 0x40000028, socket: 198, ioctl: 29 },
])(
  "the filter for $processor allows three socket families, and no other ABI",
  ({ processor, arch, ...call }) => {
    const filter = seccompFilter(processor);
    const families = Array.from({ length: 64 }, (_, family) => family);
    expect(families.filter((family) => verdict(filter, arch, call.socket, family) === "allow")).toEqual([
      2, 10, 16,
    ]);
    expect(verdict(filter, arch, call.socket, 16, 3, 15)).toBe("error");
    expect(verdict(filter, call.narrow, 102)).toBe("kill");
    expect(verdict(filter, arch, 0x40000000 + call.socket, 2)).toBe("error");
    expect([0x5412, 0x5413].map((request) => verdict(filter, arch, call.ioctl, 0, request))).toEqual([
      "error",
      "allow",
    ]);
  },
);
