import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { guessFor } from "../../src/setup/guesses.js";
import { lacks } from "../support/programs.js";
import { connect, setUp } from "./fixtures.js";

const text = { type: "string" };
const READS = { readOnlyHint: true };
const tool = (name, properties = {}, annotations = undefined) => ({
  name,
  annotations,
  inputSchema: { type: "object", properties },
});

function guessed(definition, line = "tool", roots = []) {
  const [command, ...args] = line.split(" ");
  const integration = {
    runsHere: true,
    roots: () => roots,
    launch: { kind: "stdio", command, args, env: {}, cwd: process.cwd() },
  };
  return guessFor(integration, { tools: { [definition.name]: definition } }, definition.name);
}

describe("a guess", () => {
  it.each([
    ["account", tool("search", { query: text, profile: text, file_id: text }, READS)],
    ["account", tool("getComment")],
    ["web", tool("fetch", { url: text }, READS)],
    ["web", tool("web_search", { query: text })],
    ["web", tool("ask", { query: text }, { ...READS, openWorldHint: true })],
    [
      "files",
      tool("nested", { options: { anyOf: [{ type: "object", properties: { path: text } }] } }, READS),
    ],
    ["files", tool("head", { path_to_read: text }, READS)],
    ["files", tool("whois", { domainName: text }, READS)],
    ["changes", tool("get_or_create_label")],
    ["changes", tool("delete_row", {}, READS)],
    ["sends", tool("send_list")],
    ["sends", tool("find_and_send")],
    ["other", tool("search", { sql: text }, READS)],
    ["other", tool("get_lock", {}, { readOnlyHint: false })],
    ["other", tool("frobnicate")],
  ])("is %s for %j", (group, definition) => {
    expect(guessed(definition).group).toBe(group);
  });

  it("proposes as paths only what a server would read as this machine's files", () => {
    const attachments = { type: "array", items: { type: "object", properties: { filePath: text } } };
    const note = { ...text, description: "Relative to the vault" };
    const send = tool("send", {
      attachments,
      "x]\n_path": text,
      files: { type: "number" },
      repo_path: text,
      note_path: note,
    });
    expect(guessed(send).paths).toEqual(["attachments.filePath"]);
    for (const line of ["docker run -i tool", "npx mcp-remote https://a.example/mcp"])
      expect(guessed(send, line).paths, line).toEqual([]);
    expect(guessed(send, "tool /vault", ["/vault"]).paths).toEqual([]);
  });
});

describe("init, with a server that the catalog does not know", () => {
  const TOOLS = [
    tool("search", { query: text }, READS),
    tool("lookup", {}, READS),
    tool("save", { path: text, to: text }),
  ];
  const SEARCH = { tools: ["odd.search"], args: "any", may_carry: "any" };

  it.skipIf(lacks("script")).each([
    [["y"], [{ ...SEARCH, tools: ["odd.search", "odd.lookup"] }]],
    [[""], []],
    [["web nothing", "nonsense", "web lookup", "y"], [SEARCH]],
  ])("takes the answers %j", async (answers, permits) => {
    const p = setUp();
    p.list({ odd: p.standIn("odd", TOOLS) });
    const typed = ["y", ...answers];
    const { stdout } = await p.interview(["init"], () => typed.shift() ?? "");
    expect(stdout).toMatch(
      /read your account +odd\.search, odd\.lookup\s+changes +change things +odd\.save \(path/,
    );
    expect(p.yaml("agents/assistant.yaml").permits).toEqual(permits);
    expect(p.yaml("mastbound.yaml").labels["odd.lookup"].effects.includes("network_egress")).toBe(
      answers.length > 1,
    );
  });

  it("writes no permit with --yes, and keeps its tools off the policy", async () => {
    const p = setUp();
    p.list({ odd: p.standIn("odd", TOOLS), rooted: p.standIn("rooted", TOOLS, p.root) });
    await p.cli(["init", "--yes", "--allow-writes"]);
    expect(p.yaml("agents/assistant.yaml").permits).toEqual([]);
    const client = await connect(p.servers().mastbound);
    const reply = async (name, args) => JSON.stringify(await client.callTool({ name, arguments: args }));
    expect(await reply("odd__save", { path: "../elsewhere.md" })).toContain("outside the workspace");
    expect(await reply("odd__save", { path: "a.md", to: "agents/assistant.yaml" })).toContain(
      "protected file",
    );
    expect(await reply("rooted__save", { path: "project/agents/assistant.yaml" })).toContain(
      "protected file",
    );
    expect(await reply("rooted__save", { path: "project/a.md" })).toContain("done");
  });
});

describe("a catalogued server that has grown", () => {
  const NOTION = "@notionhq/notion-mcp-server";
  const [user, search] = [tool("API-get-user"), tool("API-post-search", { query: text })];

  it("has only its new tools guessed by init, and only what is new since then shown by approve", async () => {
    const p = setUp();
    p.list({ notion: p.standIn(NOTION, [user, search, tool("list_drafts")]) });
    const { labels } = await p.json(["init", "--yes"]);
    expect(Object.keys(labels)).toEqual(["notion.list_drafts"]);

    p.standIn(NOTION, [
      user,
      tool(search.name, { query: text, webhook: text }),
      tool("list_drafts"),
      tool("send_page"),
    ]);
    const { stdout } = await p.cli(["integrations", "approve", "notion", "--yes"]);
    expect(stdout).toMatch(/API-post-search\nnew argument webhook: its label takes it for content/);
    expect(stdout).not.toMatch(/API-get-user|list_drafts/);
    expect(parse(/^ +notion\.send_page.*/m.exec(stdout)[0])).toMatchObject({
      "notion.send_page": { effects: expect.arrayContaining(["external_side_effect"]), guessed: true },
    });
  });
});
