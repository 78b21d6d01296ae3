import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { serversIn, settingsFrom, withServers } from "../../src/editing/settings-file.js";

const GATE = { command: "C:\\node.exe", args: ["mcp"], env: { A: "b" } };

function repointed(file: string, bytes: string | Buffer, ...removed: string[]) {
  const path = [file.endsWith(".toml") ? "mcp_servers" : "mcpServers"];
  const edits = new Map<string, unknown>([
    ["mastbound", GATE],
    ...removed.map((key) => [key, undefined] as const),
  ]);
  const edited = withServers(settingsFrom(file, Buffer.from(bytes)), path, edits);
  return { ...edited, servers: Object.fromEntries(serversIn(edited, path)) };
}

describe("editing a client's JSON", () => {
  const text = `// top
{
  "theme": "dark", /* kept */
  "mcpServers": {
    // about files
    "files": {
      "command": "npx", // inside
      "args": ["// not a comment"]
    }, // after files
    "old": { "url": "https://old.example" } // after old
  }
}
`;

  it("keeps every comment and every other setting", () => {
    const edited = repointed("a.json", text, "files");
    expect(edited.servers).toEqual({ mastbound: GATE, old: { url: "https://old.example" } });
    for (const kept of [
      "// top",
      '"theme": "dark", /* kept */',
      "// about files",
      "// inside",
      "// after files",
    ]) {
      expect(edited.text).toContain(kept);
    }
    expect(edited.text).toContain('"old": { "url": "https://old.example" } // after old');
    expect(edited.text).not.toContain("not a comment");
  });

  it.each([
    ["UTF-8", (marked: string) => Buffer.from(marked)],
    ["UTF-16", (marked: string) => Buffer.from(marked, "utf16le")],
    ["big-endian UTF-16", (marked: string) => Buffer.from(marked, "utf16le").swap16()],
  ])("keeps %s with its byte order mark, and CRLF", (_, encode) => {
    const edited = repointed("a.json", encode(`\uFEFF${text.replaceAll("\n", "\r\n")}`), "files", "old");
    expect(edited.bytes).toEqual(encode(`\uFEFF${edited.text}`));
    expect(edited.text).not.toMatch(/[^\r]\n/);
  });

  it("leaves strict JSON strict, whichever servers go and however it is indented", () => {
    const names = fc.uniqueArray(
      fc.string().map((name) => `s${name}`),
      { minLength: 1 },
    );
    fc.assert(
      fc.property(names, fc.func(fc.boolean()), fc.constantFrom("", "\t", "    "), (all, goes, indent) => {
        const servers = (list: string[]) => Object.fromEntries(list.map((name) => [name, { command: name }]));
        const before = JSON.stringify({ a: 1, mcpServers: servers(all), z: [2] }, null, indent);
        const edited = repointed("a.json", before, ...all.filter((name) => goes(name)));
        const mcpServers = { mastbound: GATE, ...servers(all.filter((name) => !goes(name))) };
        expect(JSON.parse(edited.text)).toEqual({ a: 1, mcpServers, z: [2] });
      }),
    );
  });

  it("names the line of a mistake, and quotes nothing", () => {
    const broken = Buffer.from('{\n "mcpServers": {\n  "a": sk-live-123 }\n}');
    expect(() => settingsFrom("a.json", broken)).toThrow(/^a\.json: line 3 is not valid JSON \([a-z ]+\)$/);
  });

  it("refuses to edit a file that lists one name twice", () => {
    const twice = '{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}';
    expect(() => repointed("a.json", twice, "a")).toThrow("cannot be edited safely");
  });

  it("refuses deep nesting by name", () => {
    expect(() => settingsFrom("a.json", Buffer.from("[".repeat(200_000)))).toThrow("nesting limit");
  });
});

describe("editing Codex's TOML", () => {
  it("removes all of a server's tables, and keeps the comments and the rest byte for byte", () => {
    const head = 'model = "x" # mine\nbig = 9007199254740993\n\n# about files\n';
    const tail = "\n# profiles\n[profiles.a]\nratio = 1.0\n";
    const files =
      '[mcp_servers.files]\ncommand = "npx" # inside\n[mcp_servers.files.env]\nA = """\n# text\n"""\n';
    const edited = repointed("a.toml", head + files + tail, "files");
    expect(edited.servers).toEqual({ mastbound: GATE });
    expect(edited.text.startsWith(`${head}# inside\n${tail}`)).toBe(true);
  });

  it.each([
    ["inline entries", '[mcp_servers]\r\nfiles = { command = "x" }\r\n'],
    ["dotted keys", 'mcp_servers.files.command = "x"\nmcp_servers.files.args = []'],
    ["quoted names", '[mcp_servers."files"]\ncommand = "x"'],
  ])("reads and edits %s", (_, text) => {
    expect(repointed("a.toml", text, "files").servers).toEqual({ mastbound: GATE });
  });

  it("refuses a layout that it cannot edit, and does not guess", () => {
    expect(() => repointed("a.toml", 'mcp_servers = { files = { command = "x" } }', "files")).toThrow(
      "cannot be edited safely",
    );
  });
});
