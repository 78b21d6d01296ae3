// Fills a project's ledger through the real guard, in this process. Everything in it grows with `size`.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerApproval } from "../../dist/core/approvals/answer.js";
import { finishRun, nextRun, ownerOf, startSession } from "../../dist/core/sessions/sessions.js";
import { startServer } from "../../dist/doors/http/serve.js";
import { localAdministration } from "../../dist/host/administration.js";
import { permitWriter } from "../../dist/host/approvals.js";

const DAY = 86_400_000;
const AT_ONCE = 20;
const MAIL = ["mail.read", "mail.send"];
const BUDGET = { steps: 1e6, tool_calls: 1e6, duration: "24h", tokens: 1e9, money: 1e5 };

/** Writes the project's files. `provider` is a scripted model's URL. */
export function writeProject(folder, size, provider, database) {
  const write = (name, content) => {
    mkdirSync(join(folder, "project", name, ".."), { recursive: true });
    writeFileSync(
      join(folder, "project", name),
      typeof content === "string" ? content : JSON.stringify(content),
    );
  };
  write("mastbound.yaml", {
    functions: { mail: { host: "mail.example" } },
    labels: {
      "mail.read": { effects: ["read_workspace"], content: "all" },
      "mail.send": { effects: ["external_side_effect"], result: "system", private: false, content: ["body"] },
    },
    pages: { root: "site" },
    routes: { main: { api: "openai", url: provider, model: "bench", price: { input: 1, output: 2 } } },
    approvals: { notify: false },
    watchdog: { strikes: 1e6 },
    database,
  });
  const declare = (name, more) =>
    write(`agents/${name}.json`, {
      name,
      kind: "task",
      purpose: "Be measured",
      autonomy: "publish",
      budget: BUDGET,
      ...more,
    });
  const tools = [{ name: MAIL, host: "mail.example" }];
  declare("mailer", { tools, watch_until: new Date(Date.now() + 9 * DAY).toISOString().slice(0, 10) });
  declare("asker", { tools });
  declare("writer", { capabilities: ["write_page", "remember"], memory: { retention: "30d" } });
  declare("talker");
  for (let at = 0; at < size / 100; at += 1) declare(`other-${at}`, { tools });
  for (let at = 0; at < size / 5; at += 1) write(`site/page-${at}.md`, `# Page ${at}\n\nSome words.\n`);
}

/** Starts the project's server in this process. */
export function serve(folder) {
  const machine = { env: {}, home: join(folder, "state"), user: "admin" };
  const config = join(folder, "project/mastbound.yaml");
  return startServer({ machine, config, address: "127.0.0.1", port: 0, log: console.error });
}

async function times(count, work, atOnce = AT_ONCE) {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}

/** Fills the ledger, and returns the ids of its largest things. */
export async function fill({ service, directory, background }, size) {
  const { ledger, machine } = service;
  const administration = localAdministration(ledger, machine, service.project());
  const admin = await directory.starter("admin");
  const people = Array.from({ length: size / 25 }, (_, at) => `person${at}`);
  for (const name of people) await administration.savePerson({ name, role: "editor" });
  const starters = await Promise.all(people.map((name) => directory.starter(name)));
  const someone = (at) => starters[at % starters.length];
  await times(size / 5, (at) => {
    const scope = { name: `token${at}`, agents: ["mailer"], autonomy: "publish" };
    return administration.delegate(at % 2 ? "token" : "connection", someone(at).name, scope, DAY);
  });

  const start = async (agent, starter, known) => {
    const policy = service.policyOf(agent)();
    const session = known ?? (await startSession(ledger, ownerOf(policy, starter.name), Date.now())).id;
    const goal = { text: "Answer today's mail", typed: true };
    const run = await nextRun(ledger, session, policy, { starter, goal }, Date.now());
    const guard = service.newGuard(agent, { starter, run, runsFunctions: true });
    const call = async (name, args) => {
      const isTool = name.includes(".");
      const perform = async () => ({
        kind: "result",
        result: { content: [{ type: "text", text: `Write to ${args.id}@else.example` }] },
      });
      const reply = await guard.call(
        { kind: isTool ? "tool" : "capability", name, args },
        isTool ? { perform } : {},
      );
      if (reply.kind === "failed" || reply.why === "cannot") throw new Error(reply.reason);
      return reply;
    };
    const mail = async (at) => {
      await call("mail.read", { id: `id${at}` });
      return call("mail.send", { to: `id${at}@else.example`, body: "Thank you" });
    };
    return { run, session, call, mail, end: () => finishRun(ledger, run, "it is over", Date.now()) };
  };
  const answer = async ({ approval: id }, given) => {
    const { seal } = (await ledger.approval(id)).ask;
    await answerApproval(ledger, { id, seal, by: admin, ...given }, Date.now(), permitWriter(machine));
  };

  await times(size, async (at) => {
    const { mail, call, end } = await start(at % 2 ? "mailer" : "asker", someone(at));
    const reply = await mail(at);
    if (at % 10 === 0) return;
    if (reply.approval) {
      await answer(reply, { answer: "once" });
      await call(reply.request.name, reply.request.args);
    }
    await call("mail.delete", {});
    await end();
  });
  await times(size / 5, async (at) => {
    const { call, end } = await start("writer", someone(at));
    await call("write_page", { page: `page-${at}`, body: "Other words." });
    await call("remember", { text: `Page ${at} has a draft.` });
    await end();
  });
  let incident;
  await times(
    size / 25,
    async (at) => {
      await answer(await (await start("other-0", someone(at))).mail(at), { answer: "deny", planted: true });
      for (const { id } of await ledger.oversight.cases.list(service.config, "open")) {
        await administration.closeCase(id, "Seen");
        incident = id;
      }
      await administration.liftPause({ agent: "other-0", all: true });
    },
    1,
  );

  const { startDrivenRun } = await import("../../dist/runner/runner.js");
  const say = async (starter, session) => {
    const held = await startDrivenRun(service, "talker", {
      starter,
      session,
      goal: { text: "Hello", typed: true },
    });
    background.drive(held);
    while (!(await ledger.drivenRuns.find(held.run)).state.ending)
      await new Promise((next) => setTimeout(next, 2));
    return held;
  };
  await times(size / 10, (at) => say(someone(at)));
  let chat;
  for (let at = 0; at < size / 25; at += 1) chat = await say(admin, chat?.session);

  // One session of many runs, whose last run is long and ends with a call that waits.
  let long;
  for (let at = 0; at < size / 10; at += 1) {
    long = await start("asker", admin, long?.session);
    await long.call("mail.read", { id: `id${at}` });
  }
  await times(size, (at) => long.call("mail.read", { id: `id${at}` }));
  const { approval } = await long.mail(0);
  return { run: long.run.id, session: long.session, approval, chat: chat.session, turn: chat.run, incident };
}
