import { expect, test } from "vitest";
import { sealFault, sealOf } from "../../src/core/approvals/seal.js";

const BINDING = {
  op: { kind: "tool", name: "mail.send" },
  definition: "d1",
  effects: ["external_side_effect"],
  result: "system",
  owner: "ana",
  session: "s_1",
  run: "r_1",
  workspace: ["/work"],
  documents: [],
};
const ARGS = { to: "bo", body: "hunter22" };
const SECRETS = new Map([["KEY", "hunter22"]]);
const sealed = { ...BINDING, codes: ["exfiltration"], private: ["crm.read"] };
const ASK = { sealed, seal: sealOf(sealed, ARGS), args: { ...ARGS, body: "[secret KEY]" } };
const faultWith = ({ ask, binding, args = ARGS }) =>
  sealFault({ ...ASK, ...ask }, { ...BINDING, ...binding }, args, SECRETS);

test("a seal holds for the very call that was shown", () => expect(faultWith({})).toBeUndefined());

test.each([
  ["definition", "definition has changed"],
  ["effects", "label has changed"],
  ["result", "label has changed"],
  ["workspace", "workspace has changed"],
  ["documents", "that it names has changed"],
  ...["op", "owner", "session", "run"].map((part) => [part, "for another call"]),
])("another %s breaks it", (part, why) => expect(faultWith({ binding: { [part]: "other" } })).toContain(why));

test("so do other arguments, and any change to what the person was shown", () => {
  expect(faultWith({ args: { ...ARGS, to: "eve" } })).toContain("for another call");
  for (const part of ["codes", "private"])
    expect(faultWith({ ask: { sealed: { ...sealed, [part]: [] } } })).toContain("for another call");
  expect(faultWith({ ask: { args: { to: "ana" } } })).toContain("its card showed another call");
});
