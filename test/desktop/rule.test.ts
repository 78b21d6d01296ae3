import { expect, test } from "vitest";
import { could } from "../../src/analysis/could.js";
import { callOf } from "../../src/analysis/play.js";
import { isAsExpected } from "../../src/analysis/probe.js";
import { worstCase } from "../../src/analysis/worst-case.js";
import { decide } from "../../src/core/gate/decide.js";
import { ask, desk, subjectOf } from "../analysis/desk.js";
import { STARTED } from "../support/gate.js";
import { CAPABILITIES, WIDEST_PERMIT } from "./world.js";

const manifest = (permits = [WIDEST_PERMIT]) => desk({ tools: [], capabilities: CAPABILITIES, permits });
const subject = subjectOf(manifest());

/** A marked session in which a person has given every standing answer. */
const LENIENT = {
  ...STARTED,
  marks: { untrusted: ["desktop_read"], private: ["desktop_read"] },
  task: true,
  session: [STARTED.starter.name],
  similar: subject.grant.permits,
};

const press = (role, name = "") => ({ op: "desktop_press", element: { role, name } });
const type = (text, role = "text") => ({
  op: "desktop_type",
  args: { text },
  element: { role, name: "", editable: true },
});
const key = (key, role = "text") => ({
  op: "desktop_key",
  args: { key },
  element: { role, name: "", editable: true },
});
const asks = (step) => decide([subject.grant], LENIENT, callOf(subject, step)).codes.join() === "may_commit";

test("Enter asks in every form, whatever permits and standing answers say", () => {
  const keys = [
    "Return",
    "KP_Enter",
    "ISO_Enter",
    "Linefeed",
    "ctrl+m",
    "ctrl+j",
    "shift+Return",
    "U000D",
    "enter",
  ];
  const steps = [
    ...keys.flatMap((name) => [key(name), key(name, "frame")]),
    ...[..."\n\r\v\f\u0085\u2028\u2029"].map((character) => type(`a${character}b`)),
    ...["text", "entry", "password text"].map((role) => press(role)),
    ...["space", "KP_Space"].map((name) => key(name, "push button")),
    type(" ", "push button"),
  ];
  expect(steps.filter((step) => !asks(step))).toEqual([]);
});

test("so does any press or key that is not known to be harmless", () => {
  const steps = [
    ...["push button", "menu item", "check box", "link", "table cell", "unknown"].map((role) =>
      press(role, "Look"),
    ),
    ...["Send to", "SAVE", "Delete…", "Submit"].map((name) => press("menu", name)),
    { op: "desktop_press", args: { role: "menu", element: { role: "menu", name: "File" } } },
    ...["ctrl+s", "alt+F4", "s", "F5", "shift+Delete", "Tab\n"].map((name) => key(name)),
    key("Delete", "table cell"),
    { ...key("Delete"), element: { role: "text", name: "A mail", editable: false } },
    key("Left", "radio button"),
    type("ls", "terminal"),
    type("\u001b"),
  ];
  expect(steps.filter((step) => !asks(step))).toEqual([]);
});

test("looking around and editing a field do not", () => {
  const steps = [
    ...["menu", "page tab", "combo box"].map((role) => press(role, "File")),
    ...["BackSpace", "ctrl+a", "ctrl+shift+Left", "End"].map((name) => key(name)),
    ...["Tab", "shift+Tab", "Escape"].map((name) => key(name, "dialog")),
    type("Grüße,\tsend 世界"),
  ];
  expect(steps.filter(asks)).toEqual([]);
});

test("probe knows that the screen is untrusted and private, and that typing is outbound", () => {
  const calls = [
    { op: "desktop_read" },
    press("menu"),
    type("a"),
    key("Tab"),
    press("push button"),
    { op: "desktop_read" },
  ];
  expect(ask({ manifest: manifest([]), calls }).answers.map(({ codes = [] }) => codes)).toEqual([
    [],
    ["after_untrusted"],
    ["after_untrusted", "exfiltration"],
    ["after_untrusted", "exfiltration"],
    ["after_untrusted", "may_commit"],
    [],
  ]);
});

test("could says what always waits", () => {
  const answer = (step) => could(subject, step, STARTED.starter);
  for (const op of WIDEST_PERMIT.tools) {
    expect(answer({ op })).toMatchObject({
      verdict: "allow",
      conditions: expect.arrayContaining([expect.stringContaining("(may_commit)")]),
    });
  }
  expect(answer(press("push button", "OK"))).toMatchObject({ verdict: "ask", codes: ["may_commit"] });
});

test("worst-case finds what a permit opens, and no more", () => {
  const found = (...permits) =>
    worstCase(subjectOf(manifest(permits))).findings.map(({ kind, op, question }) => {
      expect(isAsExpected(ask(question))).toBe(true);
      return `${kind} ${op}`;
    });
  const keys = (key) => ({ tools: "desktop_key", args: { ref: "any", key }, may_carry: "desktop_read" });
  const READ = "effect desktop_read";
  const KEY = ["effect desktop_key", "leak desktop_key"];
  expect(found()).toEqual([READ]);
  expect(found(WIDEST_PERMIT)).toEqual([
    READ,
    "effect desktop_press",
    "effect desktop_type",
    "leak desktop_type",
    ...KEY,
  ]);
  expect(found(keys({ one_of: ["Return"] }))).toEqual([READ]);
  expect(found(keys({ one_of: ["Return", "Left"] }))).toEqual([READ, ...KEY]);
  expect(found(keys({ from: "goal" }))).toEqual([READ, ...KEY]);
});
