import { expect, test } from "vitest";
import { withPermit } from "../../src/editing/add-permit.js";

test.each([
  ["helper.yaml", "name: helper\n"],
  ["helper.json", '{ "name": "helper" }\n'],
])("always, given for the same call in several runs, adds one permit to %s", (file, text) => {
  const permit = { tools: ["mail.read"], args: "any" };
  const once = withPermit(text, file, permit);
  expect(once).not.toBe(text);
  expect(withPermit(once, file, permit)).toBe(once);
  expect(withPermit(once, file, { ...permit, may_carry: ["mail"] })).not.toBe(once);
});
