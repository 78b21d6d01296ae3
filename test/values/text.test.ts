import { expect, onTestFinished, test, vi } from "vitest";
import { RunProgress } from "../../src/cli/agent/run-text.js";
import { revealHidden, withoutInvisible } from "../../src/core/fence/invisible.js";
import { call, calls, desk, inTurn } from "../runner/desk.js";
import { site } from "../support/site.js";

const JOINED = [
  "👩\u200D💻 ❤\uFE0F ❤\uFE0F\u200D🔥 1\uFE0F\u20E3 🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
  "می\u200Cخواهم PDF\u200Cها क्\u200Dष",
].join("\r\n");
const ORDINARY = `${JOINED}\tשלום\u200F Sil\u00ADbe ภาษา\u200Bไทย`;

test.each([
  ["a\u200Bb", "a\\u{200b}b"],
  ["a\u200Db\u200F", "a\\u{200d}b\\u{200f}"],
  ["\u202Eשלום", "\\u{202e}שלום"],
  ["😀\uFE0F\uFE0F\u{E0041}", "😀\uFE0F\\u{fe0f}\\u{e0041}"],
  ["می\u200C\u200Cخ", "می\u200C\\u{200c}خ"],
  ["ok\rno\u001B", "ok\\u{d}no\\u{1b}"],
])("what is hidden in %j is still spelt out", (text, shown) => {
  expect(revealHidden(text)).toBe(shown);
});

test("an answer reaches a pipe, and a transcript, as the model wrote it", async () => {
  const { cli } = await desk(() => ORDINARY);
  expect((await cli(["agent", "run", "agent", "Greet"])).stdout).toBe(`${ORDINARY}\n`);
  expect((await cli(["agent", "transcript", "last"])).stdout).toContain(
    `│ ${JOINED.replace("\r\n", "\n│ ")}`,
  );
});

test("a streamed answer is shown the same wherever its pieces are cut", () => {
  let shown = "";
  const writing = vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    shown += text;
    return true;
  });
  onTestFinished(() => writing.mockRestore());
  const progress = new RunProgress();
  for (const text of `${JOINED}\u200B`.split("")) progress.show({ kind: "text", depth: 0, text });
  progress.lines([]);
  expect(shown).toBe(`│ ${JOINED.replace("\n", "\n│ ")}\\u{200b}\n`);
});

test("a page holds what was written to it, and a result keeps its joiners", async () => {
  const world = await site({ "site/a.md": "Old\r\n" });
  await world.call("write_page", { page: "a", body: ORDINARY });
  await world.call("publish", { page: "a" });
  expect(world.read("site/a.md")).toBe(ORDINARY);
  expect(withoutInvisible(JOINED)).toBe(JOINED);
});

test("a card spells out even a joiner that a text may need", async () => {
  const send = calls(call("mail__send", { to: "علی\u200C@acme.example" }));
  const { run, cli } = await desk(inTurn(send), { agent: { ask_first: ["mail.send"] } });
  await run();
  const { stdout } = await cli(["approvals", "list"]);
  expect(stdout).toContain("علی\\u200c@");
  expect(stdout).not.toContain("\u200C");
});
