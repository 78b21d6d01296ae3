import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { pruneLedger } from "../../src/audit/pruning.js";
import { listedRun, runFiltersSchema, searchRuns } from "../../src/audit/run-search.js";
import { finishRun, nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { prefixesIn, termsIn } from "../../src/store/search/terms.js";
import { onBothDatabases } from "../support/databases.js";
import { ADMIN, text } from "../support/guarded.js";
import { site } from "../support/site.js";

async function searchable(url, declaration = {}) {
  const made = await site({}, declaration, { url, env: { MAIL_TOKEN: "hunter2-token" } });
  const { ledger, time, policy } = made;
  const names = new Map();
  const start = async (name, { person = "ann", goal = undefined } = {}) => {
    time.now += 1000;
    const starter = { ...ADMIN, name: person };
    const { id } = await startSession(ledger, ownerOf(policy(), person), time.now);
    const opening = { starter, goal: goal && { text: goal, typed: true } };
    const run = await nextRun(ledger, id, policy(), opening, time.now);
    names.set(run.id, name);
    return { ...made.seat({ starter, run }), run };
  };
  const rows = async (filters, more = {}) => {
    await ledger.runIndex.catchUp({ rest: 0 });
    return (await searchRuns(ledger, { ...runFiltersSchema.parse(filters), ...more }, 50, listedRun)).runs;
  };
  const found = async (filters, more = {}) =>
    (await rows(filters, more)).map(({ id }) => names.get(id) ?? id);
  return { ...made, start, rows, found };
}

test.each([
  [
    "Ann.Lee@Deals.example",
    ["ann.lee@deals.example", "LEE@", "@deals.ex", "deals.example.", "example"],
    ["eals", "ann@"],
  ],
  ["https://a.example/x_y?q=1", ["a.example/x", "y", "https://a.example/"], ["b.example"]],
  ["crm.sendMail", ["send", "mail", "crm.sendmail"], ["endmail"]],
  ["請求書を送る", ["求書"], ["書求"]],
  ["ev\u200bil.example\0", ["evil.example", "ｅｖｉｌ"], []],
  [`${"long/".repeat(30)}one`, [`${"long/".repeat(30)}one`], [`${"long/".repeat(30)}two`]],
])("%j is found from the start of each of its words", (stored, hits, misses) => {
  const terms = [...termsIn(stored)];
  const matches = (query) =>
    prefixesIn(query).every((prefix) => terms.some((term) => term.startsWith(prefix)));
  expect([...hits, ...misses].filter(matches)).toEqual(hits);
});

onBothDatabases((newDatabase) => {
  test("a run is found by what it did, and an outcome is that of the call that is named", async () => {
    const { start, found, rows, answer, results, ledger, time } = await searchable(await newDatabase());
    results["web.news"] = () => text("down", { isError: true });
    const honest = await start("honest", { goal: "Send the invoices" });
    await honest.call("mail.send", { to: ["bob@acme.example"], body: "Hello" });
    await honest.call("mail.read");
    await answer(await honest.call("mail.send", { to: "eve@deals.example", body: "Pay" }), "deny");
    await honest.call("mail.send", { to: "eve@deals.example", body: "Pay" });
    const fooled = await start("fooled", { person: "anna" });
    await fooled.call("web.news");
    const held = await fooled.call("mail.send", { to: "eve@deals.example", body: "Pay" });
    await fooled.call("mail.send", { to: "eve@deals.example", body: "Pay" });
    expect(await found({ destination: "deals", outcome: "allowed" })).toEqual([]);
    await answer(held);
    await fooled.guard.call({ approval: held.approval });
    const pushy = await start("pushy");
    await pushy.call("mail.delete");
    await finishRun(ledger, pushy.run, "done", time.now);

    const started = new Date(fooled.run.started_at).toISOString();
    for (const [filters, expected] of [
      [{}, ["pushy", "fooled", "honest"]],
      [{ search: "INVOICE acme" }, ["honest"]],
      [{ search: "eve@deals.example" }, ["fooled", "honest"]],
      [{ search: "bob@deals.example" }, []],
      [{ search: "100%" }, []],
      [{ search: pushy.run.id }, ["pushy"]],
      [{ destination: "deals", outcome: "allowed" }, ["fooled"]],
      [{ destination: "deals", outcome: "denied" }, ["honest"]],
      [{ destination: "invoices" }, []],
      [{ source: "mail.read" }, ["honest"]],
      [{ tool: "web", outcome: "failed" }, ["fooled"]],
      [{ outcome: "refused" }, ["pushy"]],
      [{ outcome: "open" }, ["fooled", "honest"]],
      [{ person: "Ann" }, ["pushy", "honest"]],
      [{ agent: "helper", outcome: "ended" }, ["pushy"]],
      [{ agent: "help" }, []],
      [{ since: started }, ["pushy", "fooled"]],
      [{ until: started, tool: "send" }, ["honest"]],
    ])
      expect(await found(filters), JSON.stringify(filters)).toEqual(expected);
    expect(await found({ search: "deals" }, { owner: "anna" })).toEqual(["fooled"]);
    expect(await found({ search: "deals" }, { project: "/another" })).toEqual([]);
    expect(await rows({ search: "deals" })).toMatchObject([
      { did: [{ tool: "mail.send", outcome: "allowed" }], calls: { allowed: 1, asked: 1, refused: 0 } },
      {
        read: ["mail.read"],
        did: [
          { to: "bob@acme.example", outcome: "allowed" },
          { to: "eve@deals.example", outcome: "denied" },
        ],
        calls: { allowed: 2, asked: 1, refused: 0 },
      },
    ]);
  });

  test("a call writes nothing to the index, and two processes catch up on a long run once", async () => {
    const budget = { steps: 500, tool_calls: 500, duration: "1h" };
    const { start, found, rows, ledger } = await searchable(await newDatabase(), { budget });
    const long = await start("long");
    expect(await found({ search: "helper" })).toEqual(["long"]);
    const stored = async () => (await sql`select * from run_terms`.execute(ledger.db)).rows;
    const before = await stored();
    for (let at = 0; at < 120; at += 1) await long.call("mail.send", { to: `to${at}@acme.example` });
    expect(await stored()).toEqual(before);
    await Promise.all([1, 2].map(() => ledger.runIndex.catchUp({ rest: 0 })));
    expect(await rows({ destination: "to119@" })).toMatchObject([{ calls: { allowed: 120 } }]);
  });

  test("common words find the same runs as rare ones, page by page, and a damaged run hides no other", async () => {
    const { start, found, ledger } = await searchable(await newDatabase());
    const { run } = await start("first", { goal: "common" });
    await sql`with recursive copies(n) as (select 1 union all select n + 1 from copies where n < 1100)
      insert into runs (id, session, project, agent, owner, started_at, terms, tally, records, head)
      select 'r_' || (1000 + n), session, project, agent, owner, started_at + n / 3,
        case when n = 7 then '{' else terms end, tally, records, head from copies, runs`.execute(ledger.db);
    await sql`insert into records (run, seq, body, hash) select id, seq, body, hash from runs, records
      where id != ${run.id}`.execute(ledger.db);
    await sql`update runs set ended_at = 1 where id in ('r_1003', 'r_1600', 'r_1601', 'r_2100')`.execute(
      ledger.db,
    );
    const ended = { search: "common", outcome: "ended" };
    expect(await found(ended)).toEqual(["r_2100", "r_1601", "r_1600", "r_1003"]);
    expect(await found(ended, { before: await ledger.run("r_1601") })).toEqual(["r_1600", "r_1003"]);
  });

  test("no secret, content, forgotten memory or pruned run can be found", async () => {
    const url = await newDatabase();
    const { start, found, ledger, time, home } = await searchable(url);
    const old = await start("old", { goal: "Ask about zebrafish with hunter2-token" });
    await old.call("remember", { text: "Likes quokkas" });
    await old.call("mail.send", { to: "okapi@acme.example", cc: "hunter2-token", body: "Narwhal" });
    await finishRun(ledger, old.run, "done", time.now);
    for (const search of ["hunter2", "quokkas", "narwhal"]) expect(await found({ search })).toEqual([]);
    expect(await found({ search: "zebrafish okapi" })).toEqual(["old"]);
    await pruneLedger(ledger, { before: time.now + 1, by: "operator", now: time.now });
    await ledger.erasure.compact();
    for (const table of ["run_terms", "run_activity"])
      expect((await sql`select * from ${sql.table(table)}`.execute(ledger.db)).rows).toEqual([]);
    if (!url) expect(readFileSync(join(home, "ledger.db"), "latin1")).not.toMatch(/zebrafish|okapi/);
  });
});
