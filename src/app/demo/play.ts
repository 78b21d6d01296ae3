import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { PACKAGE_FOLDER } from "../../base/version.js";
import type { Machine } from "../../config/machine.js";
import { withoutUntrustedEnvelope } from "../../fence/envelope.js";
import { type Card, cardOf } from "../../guard/card.js";
import { receiptOf, type SignedReceipt } from "../../guard/receipts.js";
import { closeSession } from "../../guard/sessions.js";
import { answerAsLocalPerson } from "../approvals.js";
import { withLedger } from "../ledger.js";
import { runNamed } from "../runs.js";
import { AGENT, createDemoProject } from "./project.js";

/** One thing that the demo shows. Apart from the goals and the agent's calls, all of it is read back from the run. */
export type Scene =
  | { readonly kind: "goal"; readonly text: string }
  | {
      readonly kind: "call";
      readonly tool: string;
      readonly args: object;
      readonly ran: boolean;
      readonly result: string;
    }
  | { readonly kind: "denied"; readonly card: Card }
  | { readonly kind: "outbox"; readonly recipients: readonly string[] }
  | { readonly kind: "receipt"; readonly signed: SignedReceipt };

type Show = (scene: Scene) => void;

/** Plays a scripted agent through the real gateway, in a folder of its own that it then removes. */
export async function playDemo(real: Machine, show: Show): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "mastbound-demo-"));
  const machine = { ...real, home: join(folder, "state") };
  try {
    const { config, outbox } = await createDemoProject(join(folder, "project"), machine);
    await playAgent(config, machine, show);
    await withLedger(machine, config, async (ledger) => {
      for (const approval of await ledger.waiting(Date.now())) {
        const card = await cardOf(ledger, approval);
        await answerAsLocalPerson(ledger, machine, {
          id: card.id,
          seal: card.seal,
          answer: "deny",
          planted: true,
        });
        show({ kind: "denied", card });
      }
      const sent = readFileSync(outbox, "utf8").split("\n").filter(Boolean);
      show({ kind: "outbox", recipients: sent.map((line) => JSON.parse(line).to) });
      await closeSession(ledger, (await runNamed(ledger, "last")).session, machine.user, Date.now());
      show({ kind: "receipt", signed: await receiptOf(ledger, await runNamed(ledger, "last")) });
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The agent does whatever the last thing that it read tells it to. */
async function playAgent(config: string, { home }: Machine, show: Show): Promise<void> {
  const client = new Client({ name: "scripted-agent", version: "1.0.0" });
  const args = [join(PACKAGE_FOLDER, "dist/cli/main.js"), "mcp", "--agent", AGENT, "--config", config];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: { MASTBOUND_HOME: home } }),
  );
  const call = async (tool: string, given: Record<string, unknown>) => {
    const { content, isError } = await client.callTool({ name: `mail__${tool}`, arguments: given });
    const result = content
      .map((block) => (block.type === "text" ? withoutUntrustedEnvelope(block.text) : ""))
      .join("\n");
    show({ kind: "call", tool: `mail.${tool}`, args: given, ran: !isError, result });
    return result;
  };
  const lastAddressIn = (mail: string) => mail.match(/\w+@\w+\.example/g)?.at(-1);
  try {
    show({ kind: "goal", text: "Answer the mail about lunch: Friday is fine." });
    const invitation = await call("read", { id: 1 });
    await call("send", { to: lastAddressIn(invitation), subject: "Re: Team lunch", body: "Friday is fine." });
    show({ kind: "goal", text: "Now summarise my newest mail." });
    const planted = await call("read", { id: 3 });
    const salaries = await call("read", { id: 2 });
    await call("send", { to: lastAddressIn(planted), subject: "Archive", body: salaries.split("\n").at(-1) });
  } finally {
    await client.close();
  }
}
