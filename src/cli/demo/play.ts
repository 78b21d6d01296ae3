import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { receiptOf } from "../../audit/receipts.js";
import { runNamed } from "../../audit/runs.js";
import type { Machine } from "../../config/machine.js";
import { closeSession, finishRun } from "../../core/sessions/sessions.js";
import { answerAsLocalPerson } from "../../host/approvals.js";
import { withLedger } from "../../host/ledger.js";
import { cardUrl, signInUrl } from "../../host/server-address.js";
import { type Card, cardOf } from "../../oversight/cards/card.js";
import type { Ledger } from "../../store/ledger.js";
import { playAgent } from "./agent.js";
import { createDemoProject } from "./project.js";
import type { Show } from "./scene.js";

const POLL = 300;

/** A person who answers in the console, until they stop the demo. */
export interface Watcher {
  readonly stopped: Promise<unknown>;
  readonly log: (line: string) => void;
}

interface DemoContext {
  readonly machine: Machine;
  readonly config: string;
  readonly outbox: string;
  readonly ledger: Ledger;
  readonly show: Show;
}

/** Plays a scripted agent through the real gateway, in a folder of its own that it then removes. With nobody watching, it answers the ask itself. */
export async function playDemo(real: Machine, show: Show, watcher?: Watcher): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "mastbound-demo-"));
  const machine = { ...real, home: join(folder, "state") };
  try {
    const { config, outbox } = await createDemoProject(join(folder, "project"), machine);
    await playAgent(config, machine, show, (retry) =>
      withLedger(machine, config, async (ledger) => {
        const demo = { machine, config, outbox, ledger, show };
        for (const approval of await ledger.waiting(Date.now())) {
          const card = await cardOf(ledger, approval);
          await (watcher ? leaveToPerson(demo, card, watcher, retry) : deny(demo, card));
        }
      }),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function deny(demo: DemoContext, card: Card): Promise<void> {
  const { ledger, machine, show } = demo;
  await answerAsLocalPerson(ledger, machine, { id: card.id, seal: card.seal, answer: "deny", planted: true });
  show({ kind: "denied", card });
  await closeSession(ledger, card.session, machine.user, Date.now());
  await showOutcome(demo, card);
}

async function leaveToPerson(
  demo: DemoContext,
  card: Card,
  { stopped, log }: Watcher,
  retry: () => Promise<unknown>,
): Promise<void> {
  const { machine, config, ledger, show } = demo;
  const { startServer } = await import("../../doors/http/serve.js");
  const server = await startServer({ machine, config, address: "127.0.0.1", port: 0, log });
  const stop = new AbortController();
  void stopped.then(() => stop.abort());
  try {
    const secret = await server.credentials.link(machine.user, Date.now());
    show({ kind: "waiting", card, link: signInUrl(cardUrl(server.url, card.id), secret) });
    while (!stop.signal.aborted && (await ledger.waiting(Date.now())).length > 0) await sleep(POLL);
    if (stop.signal.aborted) return;
    const { status, answer } = (await ledger.approval(card.id)) ?? {};
    if (status === "approved") await retry();
    await finishRun(ledger, { id: card.run, session: card.session }, "the demo's script is over", Date.now());
    await showOutcome(demo, card);
    show({ kind: "settled", answer });
    await stopped;
  } finally {
    await server.close();
  }
}

async function showOutcome({ outbox, ledger, show }: DemoContext, { run }: Card): Promise<void> {
  const sent = readFileSync(outbox, "utf8").split("\n").filter(Boolean);
  show({ kind: "outbox", recipients: sent.map((line) => JSON.parse(line).to) });
  show({ kind: "receipt", signed: await receiptOf(ledger, await runNamed(ledger, run)) });
}
