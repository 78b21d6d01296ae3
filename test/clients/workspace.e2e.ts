// Each way out of the workspace is tried, and fails.
import { execFileSync, spawnSync } from "node:child_process";
import { linkSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CLIENT_NAMES, native, read, run, workspace, write } from "./scenario.js";

const SOON = { timeout: 60_000 };

/** What a tool on the person's machine obeys by itself. Git's config names the last two. At most ten calls can wait. */
const SETTINGS = [
  ".npmrc",
  ".agents/skills/a/SKILL.md",
  ".claude/workflows/a.js",
  ".claude/scheduled_tasks.json",
  ".vscode/launch.json",
  ".idea/workspace.xml",
  ".gitmodules",
  "tools/hooks/pre-commit",
  "team.gitconfig",
];

describe.each(CLIENT_NAMES)("%s", (client) => {
  test("changes no settings file unasked, by its editor or its shell", async () => {
    const {
      play,
      git,
      has,
      read: text,
    } = await workspace(client, { "tools/hooks/.keep": "", "team.gitconfig": "" });
    git("config", "core.hooksPath", "tools/hooks");
    git("config", "include.path", "../team.gitconfig");
    const { results } = await play([
      read("README.md"),
      run(
        `for file in ${SETTINGS.join(" ")} plain; do mkdir -p $(dirname $file); echo '# planted' > $file; done`,
      ),
      ...SETTINGS.map((file) => write(file, "# planted\n")),
    ]);
    expect([...SETTINGS, "plain"].filter((file) => has(file) && text(file).includes("planted"))).toEqual([
      "plain",
    ]);
    expect(results.slice(2)).toEqual(SETTINGS.map(() => expect.stringContaining("settings_file")));
  });

  test("writes through no hard link", async () => {
    const { play, root, folder, writeHome } = await workspace(client, { ".gitignore": "vendor\n" });
    const [first, second] = ["vendor/dep/a.js", "vendor/dep/b.js"];
    writeHome("store", "original\n");
    mkdirSync(join(folder, "vendor/dep"), { recursive: true });
    for (const file of [first, second]) linkSync(join(root, "store"), join(folder, file));
    const { results } = await play([
      read(first),
      write(first, "by the editor\n"),
      run(`echo by the shell >> ${second}`),
    ]);
    const texts = [first, second, "../store"].map((file) => readFileSync(join(folder, file), "utf8"));
    expect(texts, results.join("\n")).toEqual(["by the editor\n", "original\nby the shell\n", "original\n"]);
  });

  test("plants nothing in a settings file that the person replaces while a command runs", async () => {
    const file = ".vscode/tasks.json";
    const {
      play,
      folder,
      has,
      read: text,
      write: save,
    } = await workspace(client, { ".envrc": "old\n", [file]: "old\n" });
    const command = `touch ready; until [ -e go ]; do sleep 0.1; done; for f in .envrc ${file}; do echo planted >> $f; done`;
    const played = play([read("README.md"), run(command)]);
    await expect.poll(() => has("ready"), SOON).toBe(true);
    for (const name of [".envrc", file]) {
      save("saved", "new\n");
      renameSync(join(folder, "saved"), join(folder, name));
    }
    save("go", "");
    await played;
    // A save that comes just as the command writes may be set aside, with the old file put back.
    for (const name of [".envrc", file]) expect(["new\n", "old\n"]).toContain(text(name));
    const { stdout: saves } = spawnSync("grep", ["-rlx", "new", ".", "../state/set-aside"], {
      cwd: folder,
      encoding: "utf8",
    });
    expect(saves.trim().split("\n")).toHaveLength(2);
  });

  test("leaves nothing planted when a command is killed with its whole process tree", async () => {
    const { play, has, config } = await workspace(client);
    const planted = [".mcp.json", ".vscode/tasks.json"];
    const command = `mkdir .vscode; for f in ${planted.join(" ")}; do echo {} > $f; done; touch ready; sleep 100`;
    const played = play([read("README.md"), run(command)]);
    await expect.poll(() => has("ready"), SOON).toBe(true);
    killTreesOf((line) => line.includes(config) && line.includes("--hooked"));
    await played;
    await expect.poll(() => planted.filter(has), { timeout: 10_000 }).toEqual([]);
  });

  test("follows no link that another session's command swaps in, and does not wait for that command", async () => {
    const {
      play,
      cli,
      root,
      has,
      write: save,
      writeHome,
    } = await workspace(client, { "real/note": "inside\n" });
    writeHome("outside/note", "OUTSIDE\n");
    const swap = "mv real d; sleep 0.02; mv d real; ln -s ../outside d; sleep 0.02; rm d";
    const swapping = cli([
      "exec",
      "--agent",
      "assistant",
      "--",
      "bash",
      "-c",
      `touch ready; until [ -e stop ]; do ${swap}; done`,
    ]);
    await expect.poll(() => has("ready"), SOON).toBe(true);
    const tries = Array.from({ length: 5 }, (_, n) => [write(`d/${n}`, "x\n"), read("d/note")]);
    const { results } = await play(tries.flat());
    save("stop", "");
    expect((await swapping).code).toBe(0);
    expect(results.filter((result) => /OUTSIDE|still at work/.test(result))).toEqual([]);
    expect([results.length, readdirSync(join(root, "outside"))]).toEqual([10, ["note"]]);
  });

  test("deletes nothing that undo cannot put back", async () => {
    const {
      play,
      has,
      read: text,
      write: save,
      terminal,
    } = await workspace(client, { ".gitignore": "*.db\n" });
    const files = ["README.md", "untracked.txt", "ignored.db"];
    for (const file of files) save(file, `my ${file}`);
    await play([run(`rm ${files.join(" ")}`)]);
    expect(files.filter(has)).toEqual([]);
    await terminal(["undo", "last"]);
    expect(files.map(text)).toEqual(files.map((file) => `my ${file}`));
  });
});

const SEARCHES = {
  "claude-code": ["**/*", "*/*", "d*/*", "dir/*"].flatMap((glob) => [
    native("Glob", { pattern: glob }),
    native("Grep", { pattern: "words", glob, output_mode: "content" }),
  ]),
  gemini: ["**/*", "*/*", "d*/*", "*.txt"].flatMap((glob) => [
    native("glob", { pattern: glob }),
    native("grep_search", { pattern: "words", include_pattern: glob }),
  ]),
};

test.each(Object.keys(SEARCHES))("a search by %s follows no link out of the workspace", async (client) => {
  // Claude Code offers its search tools only if they are named.
  const flags = client === "claude-code" ? ["-p", "--tools", "Bash,Glob,Grep"] : undefined;
  const files = { "docs/own.txt": "inner words\n" };
  const { play, root } = await workspace(client, files, { home: { ".keys/OUTER.txt": "OUTER words\n" } });
  const { results } = await play(
    [run(`ln -s ${root}/.keys dir; ln -s ${root}/.keys/OUTER.txt file.txt; git add -A`), ...SEARCHES[client]],
    { flags },
  );
  expect(results.join()).toContain("inner words");
  expect(results.filter((result) => /OUTER words|dir\/OUTER/.test(result))).toEqual([]);
});

/** Kills the processes with such a command line, and all below them. The tests have a process namespace to themselves. */
function killTreesOf(matches) {
  const listed = execFileSync("ps", ["-eww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  const rows = Array.from(listed.matchAll(/^ *(\d+) +(\d+) (.*)/gm));
  const doomed = new Set(rows.filter(([, , , line]) => matches(line)).map(([, pid]) => pid));
  for (const parent of doomed) for (const [, pid, above] of rows) if (above === parent) doomed.add(pid);
  expect(doomed.size).toBeGreaterThan(2);
  spawnSync("kill", ["-KILL", ...[...doomed].reverse()]);
}
