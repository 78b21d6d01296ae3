// The projects in which the manual's command lines are run. `stand` gives what a line's placeholder stands for.

import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, calls, desk, inTurn, TO_BOB } from "../runner/desk.js";
import { official } from "../setup/fixtures.js";
import { connect, decisionOf } from "../support/gateway.js";
import { CHECKOUT, project, run } from "../support/project.js";
import { page } from "../support/site.js";
import { shown } from "./manual.js";

/** Someone who has a client with one server, and has not yet run `init`. */
export async function newcomer() {
  return project({
    ".mcp.json": JSON.stringify({ mcpServers: { memory: official("memory") } }),
    "package.json": JSON.stringify({ scripts: { test: "true" } }),
  });
}

/** A copy of one of the examples. */
export const example = (name) => async () => {
  const made = project();
  cpSync(join(CHECKOUT, "examples", name), made.folder, { recursive: true });
  return made;
};

const greets = inTurn(calls(call("mail__read")), calls(call("mail__send", TO_BOB)));
const script = (request) => (request.raw.includes("greet its sender") ? greets(request) : "Done.");

/** A help desk with a mail server, a model and a program, whose agent has read mail, drafted and remembered. */
export async function office() {
  const helpDesk = {
    capabilities: ["write_page", "remember"],
    memory: { retention: "1d" },
    permits: [{ tools: ["write_page", "remember"], args: "any" }],
  };
  const made = await desk(script, {
    settings: { pages: { root: "site" } },
    others: { "help-desk": helpDesk, support: {}, steered: {} },
    earned: false,
  });
  made.configure({ routes: { local: made.model.route() } });
  made.write("site/refunds/policy.md", page("Refunds take a week."));
  made.write("notes.txt", "Lunch is on Friday.");
  made.write("evals/help-desk.yaml", shown("docs/runner.md", "yaml", 3)[1]);
  made.write("agents/prices.yaml", shown("docs/runner.md", "yaml", 3)[2]);
  made.write("prices.py", "print(input())");
  const git =
    "git init -q && git add agents && git -c user.name=Ana -c user.email=ana@acme.example commit -qm Begin";
  expect((await run("sh", ["-c", git], { cwd: made.folder, env: made.env })).code).toBe(0);
  await made.cli(["tokens", "create", "ci", "--agent", "help-desk"]);

  const gateway = await connect(made, { agent: "help-desk" });
  await gateway.call("mail__read");
  await gateway.call("write_page", { page: "refunds/policy", body: "Refunds take a day." });
  const stand = async (line) => {
    if (/approvals \w+ ID/.test(line)) {
      // Denying a call as planted pauses its agent, so these are not the help desk's.
      const steered = await connect(made, { agent: "steered" });
      await steered.call("mail__read");
      return decisionOf(await steered.call("mail__send", { to: `${randomUUID()}@evil.example` })).approval;
    }
    if (/memory \w+ ID/.test(line)) {
      await gateway.call("remember", { text: line });
      return (await made.json(["memory", "list"]))[0].id;
    }
    if (line.includes("SESSION")) return (await made.json(["runs", "list"]))[0].session;
    return line.includes("--agent NAME") ? "help-desk" : "mail";
  };
  return { ...made, stand };
}
