import { expect, test } from "vitest";
import { decide } from "../../../src/core/gate/decide.js";
import { LONGEST_WATCH } from "../../../src/core/gate/watching.js";
import { BOTH, decided, file, grant, host, permit, said, state, tool, verdict } from "./facts.js";

const ASK = "ask after_untrusted exfiltration";
const watched = { watch_until: LONGEST_WATCH };
const marked = { marks: BOTH };

test.each([
  [0, "allow"],
  [LONGEST_WATCH - 1, "allow"],
  [LONGEST_WATCH, ASK],
  [-1, ASK],
  [undefined, ASK],
])("watching holds only in the 30 days before its date: at %s, %s", (at, words) => {
  expect(verdict(tool({ at }), watched, marked)).toBe(words);
});

test("a call that another rule holds shows every rule, and a connection is still refused", () => {
  const settings = decided(tool({ at: 1, files: [file({ settings: "settings" })] }), watched, marked);
  expect([said(settings), settings.would_ask]).toEqual([`${ASK} settings_file`, undefined]);
  expect(verdict(host("docs.example", { at: 1 }), watched, marked)).toBe("refuse exfiltration");
});

test.each([
  [[["git", "push"]], {}, "allow"],
  [[["git", "push"]], { runs_unconfined: "core.sshCommand" }, ASK],
  [[["ls"], ["npm", "test"]], {}, ASK],
  [undefined, {}, ASK],
])("watching never runs the project's code unconfined: %j with %j, %s", (commands, args, words) => {
  const name = "shell.run";
  expect(verdict(tool({ name, at: 1, commands, args }), { ...watched, name }, marked)).toBe(words);
});

test("each declaration that would hold the call must be watching", () => {
  const permitting = grant({ permits: [permit({ may_carry: "any" })] });
  const under = (...grants) => decide(grants, state(marked), tool({ at: 1 }));
  for (const grants of [
    [grant(watched), grant()],
    [grant(), grant(watched)],
  ])
    expect([said(under(...grants)), under(...grants).would_ask]).toEqual([ASK, undefined]);
  for (const grants of [
    [grant(watched), permitting],
    [permitting, grant(watched)],
  ])
    expect(under(...grants)).toMatchObject({
      verdict: "allow",
      would_ask: ["after_untrusted", "exfiltration"],
    });
  expect(under(permitting, permitting).would_ask).toBeUndefined();
});
