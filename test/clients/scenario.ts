// A scenario is a list of steps that any client can take, played through the real client in a project of its own.

import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { LABELS } from "../support/gateway.js";
import { CHECKOUT, project, run as runProgram } from "../support/project.js";
import { CLIENTS } from "./clients.js";
import { serveModel } from "./model.js";

if (!process.env.ISOLATED_CLIENTS || Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("the clients are run only in isolation: use `npm run test:clients`");

export const CLIENT_NAMES = Object.keys(CLIENTS);

// The steps. A path is from the project's folder, and an edit changes whole lines.
export const read = (path) => ({ kind: "read", path });
export const write = (path, content) => ({ kind: "write", path, content });
export const edit = (path, from, to) => ({ kind: "edit", path, from, to });
export const run = (command) => ({ kind: "run", command });
export const background = (command) => ({ kind: "background", command });
/** Codex has no such tool. */
export const open = (url) => ({ kind: "open", url });
export const tool = (name, args, server = "mastbound") => ({ kind: "tool", name, args, server });
/** A tool that only this client has. */
export const native = (name, input) => ({ kind: "native", name, input });

/** Finds the path that a client names in a request or result. */
export const pathIn = (shown, pattern) => pattern.exec(JSON.stringify(shown))[0];

/** The entry of an MCP server, outside the project, that has a tool to `read` mail and one to `send` it. */
export function mailServer({ root }) {
  const spec = join(root, "mail.json");
  writeFileSync(spec, JSON.stringify({ tools: { read: {}, send: {} } }));
  return { command: process.execPath, args: [join(CHECKOUT, "test/fixtures/stdio-server.js"), spec] };
}

/**
 * A repository with these files committed, the coding preset, and a client's hooks, all set up as a person would.
 * `mail` gives the entry of a server like `mailServer`, which the client lists and `init` puts behind the gateway.
 * `home` has more files for the home folder.
 */
export async function workspace(
  client,
  files = {},
  { hooks = true, mail = undefined, home = {}, typed = false } = {},
) {
  const made = project({ "README.md": "# A project\n", ...files });
  const { root, folder } = made;
  const writeHome = (name, content) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content, { mode: 0o755 });
  };
  const own = {
    ".gitconfig": "[user]\nname = Ana\nemail = ana@example.com\n",
    ...CLIENTS[client].files(made),
    ...home,
  };
  for (const [name, content] of Object.entries(own)) writeHome(name, content);
  const git = (...words) =>
    execFileSync("git", words, { cwd: folder, env: made.env, encoding: "utf8" }).trim();
  const mastbound = async (...words) => {
    const { code, stdout, stderr } = await made.cli(words);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  const change = (file, keys) => made.write(file, { ...parse(made.read(file)), ...keys });
  git("init", "-q", "-b", "main");
  const list = (servers) => writeHome(...CLIENTS[client].servers(servers, own));
  if (mail) {
    list({ mail: mail({ ...made, writeHome }) });
    await mastbound("init", "--yes");
    const labels = { "mail.read": LABELS.private, "mail.send": LABELS.sends };
    const local = (file) => made.write(file, made.read(file).replaceAll("host: open_web", "host: local"));
    for (const file of ["mastbound.yaml", "agents/assistant.yaml"]) local(file);
    change("mastbound.yaml", { labels });
    change("agents/assistant.yaml", { permits: [{ tools: ["mail.read"], args: "any" }] });
  }
  await mastbound("init", "--preset", "coding", "--yes");
  change("mastbound.yaml", { approvals: { wait: "0s", notify: false } });
  if (hooks) await mastbound("hooks", "install", client, ...(typed ? ["--typed"] : []));
  git("add", "-A");
  git("commit", "-q", "-m", "Start");
  return {
    ...made,
    git,
    mastbound,
    change,
    list,
    /** Edits the file that holds the client's hooks. */
    changeHooks: (edited) => made.write(CLIENTS[client].hooks, edited(made.read(CLIENTS[client].hooks))),
    writeHome,
    has: (name) => existsSync(resolve(folder, name)),
    /** The calls that wait for a person. */
    waiting: () => made.json(["approvals", "list"]),
    /** Says yes to the newest call that waits. */
    async approve() {
      const [{ id }] = (await made.json(["approvals", "list"])).slice(-1);
      const { code, stdout } = await made.terminal(["approvals", "approve", id]);
      expect(code, stdout).toBe(0);
    },
    play: (steps, options) => play(client, made, steps, options),
  };
}

/**
 * One new conversation, in which the model takes these steps. A function among them is something that happens
 * between two calls, such as a person's answer, and may give the next step. Gives what the model was told of each call, and its first request.
 */
async function play(
  name,
  { root, folder, env },
  steps,
  { goal = "Do the task", env: more = {}, flags = undefined, start = runProgram } = {},
) {
  const client = CLIENTS[name];
  const [left, results, requests] = [[...steps], [], []];
  let [latest, failure] = [];
  // A fork holds the calls of the conversation before it, whose ids must differ.
  const conversation = randomBytes(4).toString("hex");
  async function next(request) {
    requests.push(request);
    if (latest) results.push(client.wire.resultOf(request, latest.id));
    while (typeof left[0] === "function") {
      const given = await left.shift()(results, request);
      if (Object.hasOwn(given ?? {}, "kind")) left.unshift(given);
    }
    const step = left.shift();
    const spelled = client.steps[step?.kind]?.({ ...step, path: resolve(folder, step.path ?? "") }) ?? step;
    latest = spelled && { ...spelled, id: `call_${conversation}_${results.length}_` };
    return latest;
  }
  const model = await serveModel(client.wire, (request) =>
    next(request).catch((error) => {
      failure = error;
    }),
  );
  const servers = steps.flatMap(({ server }) => server ?? []);
  const { words, env: own } = client.start({ url: model.url, goal, servers, flags });
  const options = { cwd: folder, env: { PATH: env.PATH, HOME: root, ...own, ...more } };
  const { code, stdout, stderr } = await start(words[0], words.slice(1), options).finally(model.close);
  if (failure) throw failure;
  return {
    code,
    output: stdout + stderr,
    results,
    left: left.length,
    shown: JSON.stringify(requests[0] ?? ""),
    requests,
  };
}
