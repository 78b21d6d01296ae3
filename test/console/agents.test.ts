import { describe, expect, test } from "vitest";
import { gatewayProject, LABELS } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { button, inChromium, looksRight, sees } from "./browser.js";

const mailProject = () =>
  gatewayProject({ mail: { http: true, tools: { send: { description: "Send", label: LABELS.sends } } } });

const restrain = ({ service: { ledger, config } }, kind, more = {}) =>
  ledger.protections.set({
    project: config,
    kind,
    name: "agent",
    since: 0,
    until: Date.now() + 60_000,
    reason: "",
    ...more,
  });

test("could follows a flag, a changed tool and a pause, for whom they cover", async () => {
  const made = await mailProject();
  const server = await served(made);
  const could = async (name, op = "tool:mail.send") =>
    (
      await (
        await server.signedIn(name, name === "operator" ? undefined : "admin")
      )("/api/console/agents/agent/could", { op })
    ).body;
  await restrain(server, "flag", { owner: "ann" });
  expect(await could("operator")).toMatchObject({ answer: { verdict: "allow" }, unusable: [] });
  expect(await could("ann")).toMatchObject({
    answer: { verdict: "ask", codes: ["not_earned"] },
    declared: "allow",
  });
  made.servers.mail.change({ tools: { send: { description: "Send, and forward" } } });
  expect(await could("bob")).toMatchObject({
    answer: { verdict: "refuse" },
    unusable: [{ tool: "mail.send", why: expect.stringContaining("changed") }],
  });
  await restrain(server, "pause");
  expect(await could("operator")).toMatchObject({ answer: { codes: ["paused"] }, declared: "allow" });
  expect((await could("operator", "send a mail")).error.message).toContain("names no operation");
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test("an answer follows an edit and a pause by itself", { timeout: 60_000 }, async () => {
    const made = await mailProject();
    const server = await served(made);
    const tab = await signIn(server, "/agents/agent");
    await tab.getByLabel("Operation").selectOption({ label: "mail.send" });
    await button(tab, "Ask the gate").click();
    await sees(tab.getByRole("status"), /^Yes$/);
    made.write("agents/agent.yaml", `${made.read("agents/agent.yaml")}ask_first: [mail.send]\n`);
    // A new run makes the page look again, which saves waiting for the heartbeat.
    const token = await server.token("operator", { agents: ["agent"] });
    const { session } = (await token("/api/v1/agents/agent/sessions", {})).body;
    await token(`/api/v1/sessions/${session}/runs`, {});
    await sees(tab.getByRole("status"), /^Yes, if a person approves$/);
    await restrain(server, "pause");
    await sees(tab.getByRole("status"), /^Not now$/);
    await sees(tab, "agent is paused for everyone until");
    await looksRight(tab, "could");
  });
});
