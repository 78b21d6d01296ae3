import { expect, test } from "vitest";
import { cardLines } from "../../src/cli/approvals/card-text.js";
import { lookAlikesIn } from "../../src/oversight/cards/look-alikes.js";
import { guarded } from "../support/guarded.js";

test("a card spells out a destination that only looks like a known one", async () => {
  const { call, card } = await guarded();
  await call("mail.read");
  const shown = await card(await call("mail.send", { to: ["bob@\u0430cme.example", "bob@acme.example"] }));
  expect(shown.destinations.map(({ spelled }) => spelled)).toEqual(["bob@\\u{430}cme.example", undefined]);
  expect(cardLines(shown).join("\n")).toContain("a name that you know: bob@\\u{430}cme.example");
});

test.each([
  ["Bob <bob@\u0251cme.example>", "bob@\\u{251}cme.example"],
  ["https://\u0430\u0440\u0440.example/a", "\\u{430}\\u{440}\\u{440}.example"],
  ["https:///\u0430\u0440\u0440.example", "\\u{430}\\u{440}\\u{440}.example"],
  ["acme/t\u03bfols", "t\\u{3bf}ols"],
])("%s is spelled out", (value, spelled) => {
  expect(lookAlikesIn(value)).toBe(spelled);
});

test.each([
  "José <jose@acme.example>",
  "https://acme.example/wiki/Москва",
  "docs/отчёт.pdf",
  "résumé",
  "東京",
])("%s is left alone", (value) => {
  expect(lookAlikesIn(value)).toBeUndefined();
});
