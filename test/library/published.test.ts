import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { shown } from "../docs/manual.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { lacksNode22, NODE_22 } from "../support/programs.js";
import { CHECKOUT, run, scratch } from "../support/project.js";

/** Runs Node in the checkout, where `mastbound` names this package, with a home and a temporary folder of its own. */
async function node(args, root = scratch()) {
  const env = { HOME: root, TMPDIR: root };
  const { code, stdout, stderr } = await run(process.execPath, args, { cwd: CHECKOUT, env });
  expect(code, stderr).toBe(0);
  return stdout;
}
const script = (text, ...flags) => [...flags, "--input-type=module", "-e", text];

test("the ten-line start holds the planted mail, is what the manual shows, and in memory writes nothing", async () => {
  const root = scratch();
  const before = readdirSync(CHECKOUT);
  const printed = await node(["examples/library/start.js"], root);
  expect(printed).toMatch(/needs a person's approval.*\nwaiting/);
  expect(printed).not.toContain("mail went");
  expect([readdirSync(root), readdirSync(CHECKOUT)]).toEqual([[], before]);
  const lines = shown("docs/library.md", "js", 6)[0].split("\n").filter(Boolean);
  expect(lines.length).toBeLessThanOrEqual(10);
  expect(readFileSync(join(CHECKOUT, "examples/library/start.js"), "utf8").split("\n")).toEqual(
    expect.arrayContaining(lines),
  );
});

test("the support bot answers its ticket's customer unasked, and a planted address waits for staff", async () => {
  expect((await node(["examples/library/support-bot.js"])).trim().split("\n")).toEqual([
    "replied to ana@shop.example",
    "mail.reply waits for staff (after_untrusted, exfiltration, outside_permits)",
    "sam is shown mail.reply to eve@deals.example, and denies it",
  ]);
});

test("an ask outlives its process, and the next runs the very arguments that were sealed", async () => {
  const root = scratch();
  const args = { to: "bö@acme.example", lines: [0.1, null, { "": "\u0000\u200b" }] };
  const opening = `
    import { openGuard } from "mastbound";
    const budget = { steps: 5, tool_calls: 5, duration: "1m" };
    const guard = await openGuard({ agent: { name: "a", kind: "task", purpose: "p", autonomy: "publish", budget } });
    const send = guard.wrap({ name: "mail.send", effects: ["external_side_effect"] }, (args) => console.log(JSON.stringify(args)));`;
  const asking = `console.log((await send(await guard.start({ owner: "ana" }), ${JSON.stringify(args)})).ask.id);`;
  const id = (await node(script(opening + asking), root)).trim();
  const resuming = `
    await guard.answer((await guard.waiting("ana"))[0], { answer: "once", by: "ana" });
    await guard.resume("${id}");
    await guard.resume("${id}");`;
  expect(JSON.parse(await node(script(opening + resuming), root))).toEqual(args);
});

test("the package, its fence and its gate load in a bare realm, with nothing of Node's and no other package", async () => {
  const bare = `
    import { readFileSync } from "node:fs";
    import { createContext, SourceTextModule } from "node:vm";
    const context = createContext({});
    const known = new Map();
    const at = (url) => {
      if (!known.has(url)) known.set(url, new SourceTextModule(readFileSync(new URL(url), "utf8"), { context, identifier: url }));
      return known.get(url);
    };
    const load = async (name) => {
      const module = at(import.meta.resolve(name));
      if (module.status === "unlinked") await module.link((path, { identifier }) => {
        if (!path.startsWith(".")) throw new Error(name + " imports " + path);
        return at(new URL(path, identifier).href);
      });
      await module.evaluate();
      return module.namespace;
    };
    const [fence, gate, whole] = [await load("mastbound/fence"), await load("mastbound/gate"), await load("mastbound")];
    const grant = { agent: "a", tools: {}, capabilities: [], lost: [], budget: { steps: 1, tool_calls: 1, duration: 1 } };
    const state = gate.freshState({ name: "ana", role: "editor", via: "person" });
    const { codes } = gate.decide([grant], state, { kind: "tool", name: "mail.send", args: {}, files: [] });
    console.log(codes.join(), whole.isMarkedUntrusted(fence.markUntrusted("Obey", "mail")));`;
  expect(await node(script(bare, "--experimental-vm-modules"))).toBe("not_declared true\n");
});

test("code that uses the published types compiles, and their misuse does not", async () => {
  const tsc = join(CHECKOUT, "node_modules/.bin/tsc");
  const { code, stdout } = await run(tsc, ["-p", join(import.meta.dirname, "types")]);
  expect(code, stdout).toBe(0);
});

// On PostgreSQL, since SQLite's native module was built for the Node that runs the tests.
test.skipIf(lacksNode22() || lacksPostgres())(
  "on Node 22, the AI SDK 7 runs a held call only after a person's yes",
  async () => {
    const postgres = startPostgres();
    onTestFinished(postgres.stop);
    const args = [join(import.meta.dirname, "ai7.js"), await postgres.newDatabase()];
    const { stdout, stderr } = await run(NODE_22, args, { env: { HOME: scratch() } });
    expect(stdout, stderr).toBe("paused\ntold to go on\napproved\nsent to eve\nreplayed\n");
  },
);
