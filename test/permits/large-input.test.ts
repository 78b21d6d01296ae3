// Nothing here is timed. A parser that is quadratic in any of these would outlast the test's timeout.
import { expect, test } from "vitest";
import { permitting, workspaceWith } from "./vectors.js";

const MEGABYTE = 1_000_000;
const PATTERNS = [
  "a",
  "a.",
  "a@",
  "a ",
  "1.",
  "(",
  "[",
  "\n[",
  "<",
  "<a:",
  '"',
  "/",
  "../",
  ",a",
  ". ",
  "src ",
  "\u0301",
  "\u200d",
  "\ufdfa",
];
const filled = (pattern, length) => pattern.repeat(length / pattern.length);
const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));

test.each([
  { domain: "acme.example" },
  { scheme: "sftp" },
  { under: "out" },
  { links: "none" },
  { from: "goal" },
])("a megabyte of any pattern misses %j", (condition) => {
  const send = permitting({ value: condition }, { goal: filled("a", 2 * MEGABYTE) });
  const texts = PATTERNS.flatMap((pattern) =>
    ["", "https://"].map((start) => start + filled(pattern, MEGABYTE)),
  );
  expect(new Set(texts.map((value) => send({ value }).verdict))).toEqual(new Set(["ask"]));
});

test("a link is found at the end of the longest text that is searched, whatever comes before it", () => {
  const send = permitting({ value: { links: "none" } });
  const verdicts = PATTERNS.map((pattern) => send({ value: `${filled(pattern, 199_000)} 💩.la` }).verdict);
  expect(new Set(verdicts)).toEqual(new Set(["ask"]));
  expect(send({ value: filled("word ", 199_000) }).verdict).toBe("allow");
});

test.each([
  [{ domain: "acme.example" }, (at) => `${filled("a ", 200)}a <a${at}@acme.example>`, 1999],
  [{ domain: "acme.example" }, (at) => `a${at}@acme.example`, 100_000],
  [{ under: "out" }, (at) => `out/${at}/${filled("a/", 200)}`, 1999],
  [{ from: "goal" }, () => "end", 200_000],
])("a list that is too much to look through misses %j, and a short one matches", (condition, make, count) => {
  const send = permitting({ value: condition }, { goal: `${filled("en ", MEGABYTE)} end` });
  expect(send({ value: many(count, make) }).verdict).toBe("ask");
  expect(send({ value: many(3, make) }).verdict).toBe("allow");
});

test("a path that is too long or too deep is refused, and too many paths are an error that names the limit", () => {
  const { decide } = workspaceWith({});
  expect(decide("write", { path: filled("a", MEGABYTE) }).codes).toEqual(["out_of_scope"]);
  expect(decide("write", { path: filled("a/", 4000) }).codes).toEqual(["out_of_scope"]);
  expect(decide("write", { path: many(500, (at) => `out/${at}`) }).verdict).toBe("allow");
  expect(() => decide("write", { path: many(200_000, String) })).toThrow("more than 10000 parts");
});
