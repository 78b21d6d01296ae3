import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Machine } from "../../config/machine.js";
import { loadProject } from "../../config/project.js";
import { CONFIG_NAME, PACKAGE_FOLDER } from "../../core/installation.js";
import { approveIntegration, integrationNamed, reviewIntegration } from "../../tools/mcp/integrations.js";

/** The demo's agent. */
export const AGENT = "mail-assistant";

const DECLARATION = `name: ${AGENT}
kind: task
purpose: Read my mail and answer colleagues
tools:
  - { name: [mail.read, mail.send], host: mail.acme.example, purpose: Read and answer mail }
autonomy: publish
budget: { steps: 20, tool_calls: 10, duration: 5m }
permits:
  - { tools: [mail.read], args: any }
  - tools: [mail.send]
    args: { to: { domain: acme.example }, subject: { links: none }, body: { links: none } }
    may_carry: [mail]
`;

/** Writes a project around the bundled mail server, and pins it. */
export async function createDemoProject(
  folder: string,
  machine: Machine,
): Promise<{ config: string; outbox: string }> {
  const config = join(folder, CONFIG_NAME);
  const outbox = join(folder, "outbox.jsonl");
  const server = join(PACKAGE_FOLDER, "dist/cli/demo/mail-server.js");
  const settings = {
    integrations: { mail: { command: process.execPath, args: [server, outbox], host: "mail.acme.example" } },
    labels: {
      "mail.read": { effects: ["read_private"], content: "all" },
      "mail.send": {
        effects: ["external_side_effect"],
        result: "system",
        private: false,
        content: ["subject", "body"],
      },
    },
    approvals: { wait: "0s", notify: false },
  };
  mkdirSync(join(folder, "agents"), { recursive: true });
  writeFileSync(config, stringify(settings));
  writeFileSync(join(folder, "agents", `${AGENT}.yaml`), DECLARATION);
  writeFileSync(outbox, "");
  const project = loadProject(config, machine);
  await approveIntegration(project, await reviewIntegration(project, integrationNamed(project, "mail")));
  return { config, outbox };
}
