import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { auditLedger } from "../../src/audit/verify.js";
import { followPolicy } from "../../src/config/policy.js";
import { NO_MARKS } from "../../src/core/gate/marks.js";
import { closeSession, nextRun, startSession } from "../../src/core/sessions/sessions.js";
import { DATABASES, onDatabase } from "../support/databases.js";
import { ADMIN, guarded } from "../support/guarded.js";
import { run } from "../support/project.js";

const LIVE = "Refunds take fourteen days.";

describe.for(DATABASES)("on %s, with the ledger open in another process", (database) => {
  const { it, cluster, newDatabase } = onDatabase(database);

  async function world() {
    const url = await newDatabase();
    const capabilities = ["remember", "recall", "read_page", "list_pages", "write_page", "publish"];
    const made = await guarded({
      url,
      settings: { database: url, pages: { root: "site" } },
      declaration: {
        capabilities,
        retrieval: { ref: ["live", "draft"] },
        memory: { retention: "30d" },
        ask_first: ["publish"],
      },
      files: { "site/refunds.md": `${LIVE}\n` },
    });
    const bytesIn = (folder) =>
      readdirSync(folder, { withFileTypes: true })
        .filter((file) => file.isFile())
        .map(({ name }) => readFileSync(join(folder, name), "latin1"))
        .join();
    let backups = 0;
    /** Which of these words are in the ledger's files, or in a backup taken now. */
    const found = async (...words) => {
      const backup = join(made.root, `backup-${++backups}.db`);
      expect((await made.cli(["db", "backup", backup])).code).toBe(0);
      let bytes = readFileSync(backup, "latin1");
      if (url) {
        const [{ oid }] = await cluster().query(
          url,
          "select oid from pg_database where datname = current_database()",
        );
        await cluster().query(url, "checkpoint");
        bytes += bytesIn(join(cluster().folder, "data/base", String(oid)));
      } else {
        // Closing a file here would drop this process's locks on it.
        bytes += (await run("sh", ["-c", "cat ledger.db*"], { cwd: made.home })).stdout;
      }
      return words.filter((word) => bytes.includes(word));
    };
    /** A transcript of the latest run. */
    const transcribe = async (...lines) => {
      const { id: run, session, project } = await made.lastRun();
      const drive = { run, session, project, created_at: 1, holder: "", held_until: 0, state: {} };
      await made.ledger.drivenRuns.add(
        drive,
        lines.map((line) => JSON.stringify({ line })),
      );
      return run;
    };
    return { ...made, found, transcribe };
  }

  it("a forgotten memory is gone, also from the calls and the transcript that quoted it", async () => {
    const { call, found, json, transcribe, ledger, config } = await world();
    const text = 'The "vault" code is MARMALADE';
    await call("remember", { text });
    await call("remember", { text: "Ann likes OOLONG" });
    await call("mail.send", { to: "ann@acme.example", body: `As I said: ${text}.` });
    const run = await transcribe(
      { kind: "call", name: "remember", args: { text } },
      { kind: "result", text: JSON.stringify({ memories: [{ text }] }) },
      { kind: "said", text: "I will keep that in MIND" },
    );
    expect(await found("MARMALADE")).toHaveLength(1);
    const { id } = (await ledger.memories.list({ project: config }, Date.now())).find(
      (one) => one.text === text,
    );
    expect(await json(["memory", "forget", id])).toEqual({ forgotten: [id], compacted: true });
    expect(await found("MARMALADE", "OOLONG", "MIND")).toEqual(["OOLONG", "MIND"]);
    expect((await ledger.drivenRuns.lines(run)).map((line) => JSON.parse(line).line.kind)).toEqual([
      "call",
      "result",
      "said",
    ]);
    expect((await auditLedger(ledger)).ok).toBe(true);
  });

  it("no piece stays of many memories that were forgotten among others", async () => {
    const { ledger, found, config } = await world();
    const memories = Array.from({ length: 400 }, (_, at) => ({
      ...{ id: `m${at}`, project: config, agent: "helper", owner: "ann", created_at: 1, expires_at: 2 ** 50 },
      ...{ text: `WORD${at}END `.repeat(1 + ((at * 37) % 60)), marks: NO_MARKS, run: "r" },
    }));
    for (const memory of memories) await ledger.memories.add(memory);
    const doomed = memories.map((_, at) => memories[(at * 149) % 400]).slice(0, 300);
    for (const memory of doomed) await ledger.erasure.forget([memory]);
    expect(await ledger.erasure.compactIfQuick()).toBe(true);
    expect(await found(...doomed.map(({ text }) => text.split(" ")[0]))).toEqual([]);
  });

  it("a discarded draft is gone in every version, also from another session's card", async () => {
    const { call, seat, found, json, transcribe, ledger, config } = await world();
    await call("write_page", { page: "other", body: "A draft about PARCELS\n" });
    await call("write_page", {
      page: "refunds",
      title: "The QUINCE plan",
      body: `${LIVE}\nFirst we close BRISTOL.\n`,
    });
    await call("write_page", { page: "refunds", body: `${LIVE}\nThen we close LEEDS.\n` });
    const run = await transcribe({ kind: "result", text: `${LIVE}\nThen we close LEEDS.` });
    const { approval } = await seat({ starter: { ...ADMIN, name: "ann", via: "connection" } }).call(
      "publish",
      { page: "refunds" },
    );
    expect(await found("QUINCE", "BRISTOL", "LEEDS")).toHaveLength(3);
    expect(await json(["drafts", "discard", "refunds"])).toMatchObject({ compacted: true });
    expect(await found("QUINCE", "BRISTOL", "LEEDS", "PARCELS")).toEqual(["PARCELS"]);
    expect((await ledger.drivenRuns.lines(run)).join()).toContain(LIVE);
    expect((await ledger.approval(approval)).status).toBe("void");
    expect(await ledger.drafts.latest(config, "/refunds")).toMatchObject({ step: "discarded", version: 3 });
    expect((await auditLedger(ledger)).ok).toBe(true);
  });

  it("discarding takes nothing from a session that was not shown those lines of that draft", async () => {
    const { call, seat, json, transcribe, ledger, time } = await world();
    const line = "Pay the invoice of MEDLAR Ltd";
    const ask = async (name, ...reads) => {
      time.now += 1;
      const { call } = seat({ starter: { ...ADMIN, name, via: "connection" } });
      for (const [op, args] of reads) expect((await call(op, { ref: "draft", ...args })).kind).toBe("done");
      await call("mail.read");
      const { approval } = await call("mail.send", { to: "x@far.example", body: line });
      const run = await transcribe({ kind: "result", text: line });
      return { approval, run };
    };
    await call("write_page", { page: "other", body: `${line}\n` });
    await call("write_page", { page: "%", body: "Nothing yet\n" });
    const others = [await ask("early", ["read_page", { page: "%" }])];
    await call("write_page", { page: "%", body: `${line}\n` });
    others.push(await ask("elsewhere", ["read_page", { page: "other" }]));
    others.push(await ask("lister", ["list_pages", {}]));
    const publisher = seat({ starter: { ...ADMIN, name: "publisher", via: "connection" } });
    others.push(await publisher.call("publish", { page: "other" }));
    const stored = () =>
      Promise.all(
        others.map(async ({ approval, run = "" }) => [
          await ledger.approval(approval),
          await ledger.drivenRuns.lines(run),
        ]),
      );
    const before = await stored();
    expect(before.map(([{ status }]) => status)).toEqual(Array(4).fill("pending"));
    await json(["drafts", "discard", "%"]);
    expect(await stored()).toEqual(before);
  });

  it("a reader loses the draft from when it was shown, in its forks too, and keeps what it had before", async () => {
    const { call, seat, found, json, transcribe, ledger, lastRun, config, machine, time } = await world();
    const [known, news] = ["Pay the invoice of MEDLAR Ltd", "Then we close LEEDS."];
    await call("write_page", { page: "plan", body: `${known}\n${news}\n` });
    time.now += 1;
    const reader = seat({ starter: { ...ADMIN, name: "ann", via: "connection" } });
    const send = async (body) => (await reader.call("mail.send", { to: "x@far.example", body })).approval;
    await reader.call("mail.read");
    const before = await send(known);
    time.now += 1;
    await reader.call("read_page", { page: "plan", ref: "draft" });
    const after = await send(news);
    const run = await transcribe(
      { kind: "goal", text: known },
      { kind: "result", text: `${known}\n${news}\n`, stored: true },
      { kind: "said", text: `It says: ${news}` },
    );
    const { session, terms } = await lastRun();
    const from = await ledger.session(session);
    const { project, agent, owner } = from;
    const fork = await startSession(ledger, { project, agent, owner }, Date.now(), from);
    const policy = followPolicy(config, agent, machine)();
    await nextRun(ledger, fork.id, policy, { starter: terms.starter }, Date.now());
    await transcribe({ kind: "said", text: news });
    await json(["drafts", "discard", "plan"]);
    expect(await found("LEEDS")).toEqual([]);
    expect((await ledger.drivenRuns.lines(run)).map((line) => JSON.parse(line).line.text)).toEqual([
      known,
      "(erased)\n(erased)\n",
      "It says: (erased)",
    ]);
    expect(await ledger.approval(before)).toMatchObject({
      status: "pending",
      ask: { args: { body: known } },
    });
    expect((await ledger.approval(after)).status).toBe("void");
  });

  it("a deleted transcript is gone", async () => {
    const { call, found, json, transcribe } = await world();
    await call("web.time");
    const run = await transcribe({ kind: "said", text: "A word about DAMSONS" });
    expect(await found("DAMSONS")).toHaveLength(1);
    await json(["agent", "transcript", run, "--delete"]);
    expect(await found("DAMSONS")).toEqual([]);
  });

  it("a pruned run is gone, also from the closed case that cited it", async () => {
    const { call, found, json, lastRun, ledger, config } = await world();
    await call("mail.read");
    await call("mail.send", { to: "GREENGAGE@evil.example", body: "About SLOES" });
    const { id: run, session } = await lastRun();
    const evidence = [
      { run, seq: 4, at: 1, kind: "planted", op: "mail.send", destinations: ["to=GREENGAGE@evil.example"] },
    ];
    await ledger.oversight.cases.save({
      id: "k_1",
      project: config,
      agent: "helper",
      playbook: "agent-steered",
      opened_at: 1,
      closed_at: 2,
      evidence,
    });
    await closeSession(ledger, session, "ann", Date.now());
    expect(await found("GREENGAGE", "SLOES")).toHaveLength(2);
    expect(await json(["audit", "prune", "--older-than", "1ms", "--yes"])).toMatchObject({
      runs: 1,
      compacted: true,
    });
    expect(await found("GREENGAGE", "SLOES")).toEqual([]);
  });
});
