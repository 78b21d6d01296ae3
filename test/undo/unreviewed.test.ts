import { describe, expect, test } from "vitest";
import { cardLines } from "../../src/cli/approvals/card-text.js";
import { cardOf } from "../../src/oversight/cards/card.js";
import { axeFindings, button, inChromium, sees } from "../console/browser.js";
import { coding } from "../hooks/clients.js";
import { withShell } from "../shell/world.js";
import { lacks } from "../support/programs.js";
import { lacksSandbox } from "../support/sandbox.js";
import { served } from "../support/server.js";

/** A marked conversation that has edited a file, and now wants a command outside the sandbox. */
async function edited(client) {
  const world = await coding({ files: { "src/a.js": "mine\n" } });
  const chat = await world.started(client);
  await chat.read("src/a.js");
  const edit = await chat.begin(chat.dialect.edit("src/a.js"));
  world.write("src/a.js", "<b>planted</b>\n");
  await edit.ran();
  return { ...world, asked: await chat.shell("npm test") };
}

test("the card of an unconfined command leads to the unreviewed changes", async () => {
  expect((await edited("claude-code")).asked.reason).toContain("`mastbound files changes`");
  const { ledger, config, cli } = await edited("codex");
  const [approval] = await ledger.waiting(Date.now());
  expect(cardLines(await cardOf(ledger, approval)).join("\n")).toContain(
    `mastbound files changes --config '${config}'`,
  );
  const { code, stdout } = await cli(["files", "changes", "--config", config], { cwd: "/" });
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/Changed src\/a\.js\n.*\n {2}-mine\n {2}\+<b>planted/),
  ]);
});

test.skipIf(lacksSandbox() || lacks("script"))(
  "unreviewed changes take in ignored files and dependencies, until they are reviewed",
  async () => {
    const files = {
      ".gitignore": "local.js\nnode_modules\n",
      "local.js": "1\n",
      gone: "1\n",
      own: "1\n",
      "node_modules/m/index.js": "1\n",
      "node_modules/m/clean.js": "1\n",
    };
    const { shell, json, write, terminal, cli, marksOf } = await withShell({}, files);
    expect((await cli(["files", "changes"])).code).toBe(0);
    await shell("echo 2 | tee local.js node_modules/m/index.js new.sh; rm gone; printf '\\0' > binary");
    await shell("echo 3 >> local.js");
    write("own", "2\n");
    const listed = async () => {
      const { files: found, generated } = await json(["files", "changes"]);
      return [
        ...found.map(({ status, path, lines }) =>
          [status, path, ...lines.filter((line) => /^[-+]/.test(line))].join(" "),
        ),
        ...generated,
      ];
    };
    expect(await listed()).toEqual([
      "added binary",
      "removed gone",
      "changed local.js -1 +2 +3",
      "added new.sh +2",
      "node_modules/m/index.js",
    ]);
    expect((await terminal(["files", "changes", "--review"])).code).toBe(0);
    expect(await listed()).toEqual(["added binary", "node_modules/m/index.js"]);
    expect((await marksOf("local.js")).untrusted).toEqual([]);
    await shell("echo 4 >> local.js");
    expect(await listed()).toContainEqual(expect.stringMatching(/^changed local\.js .*\+4$/));
  },
);

test.skipIf(lacksSandbox())(
  "a diff keeps the tabs that indent it, and says why a folder is not shown",
  async () => {
    const { shell, cli } = await withShell();
    await shell("printf 'all:\\n\\tcc\\ta\\033.c\\n' > Makefile; mkdir .venv; touch .venv/python");
    const { stdout } = await cli(["files", "changes"]);
    expect(stdout).toContain("  +\tcc\\u{9}a\\u{1b}.c\n");
    expect(stdout).toContain("Added .venv\n  (not shown: a dependency or build folder)\n");
  },
);

test.skipIf(lacksSandbox())(
  "after an install, a lock file shows only what changed in it, and a dependency folder is one line",
  async () => {
    const lock = Array.from({ length: 1500 }, (_, at) => `line ${at}\n`).join("");
    const { shell, cli } = await withShell({}, { lock, "node_modules/m/a": "", ".venv/a": "" });
    const shown = async () => (await cli(["files", "changes"])).stdout;
    const resave = 'saved=$(cat lock); echo "$saved" > lock';
    await shell(`sleep 0.05; ${resave}; touch node_modules/m/{1..11} .venv/b`);
    expect(await shown()).toMatch(
      /^Written \.venv\/b .*\nWritten 11 files in node_modules\/ .*\nSaved again lock .*\nUnreviewed/,
    );
    await shell("echo planted >> lock");
    await shell(resave);
    expect(await shown()).toMatch(/Changed lock\n.*\n(?: {3}line \d+\n){1,5} {2}\+planted\nUnreviewed/);
  },
);

describe.skipIf(lacks("chromium"))("in the console", () => {
  const { signIn } = inChromium();

  test("a card shows the unreviewed changes, and the run's page undoes them and takes that back", async () => {
    const world = await edited("codex");
    const server = await served(world);
    const tab = await signIn(server);
    await button(tab, "Unreviewed changes").click();
    await sees(tab, "+<b>planted</b>");
    expect(await axeFindings(tab)).toEqual([]);
    await tab.getByRole("link", { name: "See the run" }).click();
    await sees(tab, "Change back src/a.js");
    expect(await axeFindings(tab)).toEqual([]);
    if (process.env.SCREENSHOTS)
      await tab.screenshot({ path: `${process.env.SCREENSHOTS}/undo.png`, fullPage: true });
    const confirm = async () => {
      await button(tab, "Undo").click();
      await button(tab, "Yes, put them back").click();
    };
    await confirm();
    await sees(tab, "This has been undone");
    expect(world.read("src/a.js")).toBe("mine\n");
    await button(tab, "Take the undo back").click();
    await confirm();
    await expect.poll(() => world.read("src/a.js")).toBe("<b>planted</b>\n");
  });
});
