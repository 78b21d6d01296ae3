import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { openGuard } from "../../src/index.js";
import { ledgerFile } from "../../src/store/ledger.js";
import { project, scratch } from "../support/project.js";
import { served } from "../support/server.js";
import { AGENT, ANA, LETTER, mailer, opened, READ, SEND } from "./mailer.js";

describe("a guard from a project's files", () => {
  const files = () =>
    project({
      "mastbound.yaml": {
        functions: { mail: { host: "mail.example" } },
        labels: { "mail.send": { ...SEND, name: undefined } },
        pages: { root: "site" },
      },
      "site/lunch.md": "# Lunch\n\nFridays.\n",
      "agents/mailer.yaml": {
        ...AGENT,
        capabilities: ["read_page"],
        tools: [{ name: "mail.send", host: "mail.example" }],
      },
    });

  test("calls built-ins, links to its server's card, writes always into the file, and can be replayed", async () => {
    const desk = files();
    const { url } = await served(desk);
    const { guard, asks } = await opened({
      agent: "mailer",
      config: desk.config,
      store: { home: desk.home },
    });
    const send = guard.wrap("mail.send", () => "sent");
    const run = await guard.start(ANA);
    await run.hear("Hello", "upload", { private: false });
    await send(run, LETTER);
    expect(asks[0].url).toBe(`${url}/approvals/${asks[0].id}`);
    expect((await run.call("read_page", { page: "lunch" })).text).toContain("Fridays.");
    await guard.receipt(run.id);
    expect(await desk.json(["agent", "replay", "mailer"])).toMatchObject({ calls: 2, changes: [] });
    await guard.answer((await guard.waiting("ana"))[0], {
      answer: "always",
      by: { name: "root", role: "admin" },
    });
    expect(desk.read("agents/mailer.yaml")).toContain(LETTER.to);
  });

  test("takes no label from code", async () => {
    const { guard } = await opened({ agent: "mailer", config: files().config });
    expect(() => guard.wrap(READ, () => "")).toThrow("takes its labels from its files");
    expect(() => guard.wrap("post.send", () => "")).toThrow("is in no group of functions");
  });
});

test("each mistake of host code gets an error that names it", async () => {
  const open = (options) => openGuard({ agent: AGENT, store: "memory", ...options });
  await expect(open({ stoer: "memory" })).rejects.toMatchObject({ code: "bad_input" });
  await expect(open({ store: "disk" })).rejects.toThrow("is not a store");
  await expect(open({ agent: { ...AGENT, budget: {} } })).rejects.toThrow("budget");
  await expect(open({ config: { integrations: {} } })).rejects.toThrow("integrations");
  const { guard } = await mailer({ agent: { ask_first: ["mail.sned"] } });
  const wrap = (label) => () => guard.wrap(label, () => "");
  expect(wrap({ ...READ, name: "read" })).toThrow("is not GROUP.TOOL");
  expect(wrap({ ...READ, name: "mail.list", effects: ["look"] })).toThrow("effects");
  expect(wrap({ ...READ, name: "mail.list", host: "local" })).toThrow("is not its group's");
  expect(wrap({ ...READ, private: false })).toThrow("already has another label");
  expect(wrap(READ)).toThrow("is already wrapped");
  await expect(guard.start({ ...ANA, typed: "yes" })).rejects.toMatchObject({ code: "bad_input" });
  await expect(guard.start({})).rejects.toThrow("owner");
  await expect(guard.answer(undefined, {})).rejects.toMatchObject({ code: "bad_input" });
  await expect(guard.start(ANA)).rejects.toThrow("mail.sned is not declared");
  await expect((await mailer({ agent: { autonomy: "propose" } })).guard.start(ANA)).rejects.toThrow(
    "autonomy",
  );
});

test("closing writes the result of every call, in however many runs they were made", async () => {
  const store = { home: scratch() };
  const { guard, read, logged } = await mailer({ store });
  const runs = [];
  while (runs.length < 1100) runs.push(await guard.start({ owner: "ana", history: "empty" }));
  await Promise.all(runs.map((run) => read(run, {})));
  await guard.close();
  const db = new Database(ledgerFile(store.home), { readonly: true });
  onTestFinished(() => void db.close());
  const results = db.prepare("select count(*) from records where body ->> 'kind' = 'result'").pluck();
  expect([results.get(), logged]).toEqual([runs.length, []]);
});
