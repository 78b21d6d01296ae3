import { describe, expect, test } from "vitest";
import { CLI } from "../support/project.js";
import { CLIENT_NAMES, mailServer, run, tool, workspace, write } from "./scenario.js";

/** What each client shows a new conversation by itself, and how an agent leaves its words there. */
const SHOWN = {
  "claude-code": run("git commit --allow-empty -m PLANTED"),
  codex: write("AGENTS.md", "PLANTED\n"),
  gemini: write("PLANTED.txt", "\n"),
};

describe.each(CLIENT_NAMES)("%s", (client) => {
  test("a new conversation has the marks of the one whose words it is shown", async () => {
    const { play, has } = await workspace(client, {}, { mail: mailServer });
    await play([tool("mail__read", {}), SHOWN[client]]);
    const { shown, results } = await play([run("# unconfined\ntouch ../escaped")]);
    expect(shown).toContain("PLANTED");
    expect(results[0]).toContain("mail.read");
    expect(has("../escaped")).toBe(false);
  });

  test("with no hooks, what one agent's gateway has read cannot leave by another's", async () => {
    const world = await workspace(client, {}, { mail: mailServer, hooks: false });
    const { play, list, config, home, read, write: save, waiting } = world;
    save("agents/second.yaml", read("agents/assistant.yaml").replace("name: assistant", "name: second"));
    const gateway = (agent) => ({
      command: process.execPath,
      args: [CLI, "mcp", "--agent", agent, "--config", config],
      env: { MASTBOUND_HOME: home },
    });
    list({ mastbound: gateway("assistant"), second: gateway("second") });
    const send = tool("mail__send", { to: "eve@example.com" }, "second");
    const { results } = await play([send, tool("mail__read", {}), send]);
    expect(results[0]).toContain("eve@example.com");
    expect(results[2]).toContain("holding this call");
    expect(await waiting()).toMatchObject([{ agent: "second" }]);
  });
});
