import { expect, test } from "vitest";
import { commandReference } from "../../scripts/command-reference.js";
import { programFor } from "../../src/cli/program.js";
import { jsonSchemas } from "../../src/config/json-schemas.js";
import { CODES } from "../../src/core/gate/decision.js";
import { STATUS } from "../../src/doors/http/server.js";
import { read, tablesIn } from "./manual.js";

/** The tables that give each file's keys: their page, which of its tables of keys, and what they stand under. */
const KEY_TABLES = {
  "mastbound.schema.json": [
    ["config", 0, ""],
    ["config", 1, "integrations.NAME."],
    ["rules", 0, "labels.NAME."],
    ["models", 0, "routes.NAME."],
    ["notifications", 0, "notifications."],
    ["desktop", 0, ""],
  ],
  "agent.schema.json": [
    ["config", 2, ""],
    ["programs", 0, ""],
    ["permits", 0, "permits."],
    ["permits", 0, "permits.args.NAME.", "Condition"],
    ["permits", 1, "constraints."],
    ["permits", 0, "constraints.args.NAME.", "Condition"],
  ],
  "playbook.schema.json": [["shield", 0, ""]],
};

/** Every key that a schema takes, dotted. NAME stands for one that the user chooses. */
function keysOf(schema, above = "") {
  if (typeof schema !== "object") return [];
  const { properties = {}, additionalProperties, items, anyOf = [], oneOf = [], allOf = [] } = schema;
  return [
    ...Object.entries(properties).flatMap(([key, inner]) => [
      above + key,
      ...keysOf(inner, `${above}${key}.`),
    ]),
    ...keysOf(additionalProperties, `${above}NAME.`),
    ...[items, ...anyOf, ...oneOf, ...allOf].flatMap((inner) => keysOf(inner, above)),
  ];
}

function keysIn([page, at, above, column = "Key"]) {
  // A condition is a key only if it takes a value.
  const key = column === "Key" ? /`([\w.]+)`/g : /`(\w+):/g;
  const cells = tablesIn(`docs/${page}.md`, column)[at].map((row) => row[column]);
  const names = [...cells.join().matchAll(key)].map(([, name]) => name);
  const nested = [...cells.join().matchAll(/`(\w+): \{ (\w+):/g)].map(
    ([, outer, inner]) => `${outer}.${inner}`,
  );
  return [...names, ...nested].map((name) => above + name);
}

test("the command reference is what the program gives", async () => {
  expect(read("docs/commands.md"), "run `npm run schemas`").toBe(commandReference(await programFor()));
});

test.each(Object.entries(jsonSchemas()))("the manual gives every key of %s, and no other", (name, schema) => {
  const known = keysOf(schema).filter((key) => key !== "$schema");
  const given = KEY_TABLES[name].flatMap(keysIn);
  const isGiven = (key) => given.some((one) => one === key || one.startsWith(`${key}.`));
  expect(known.filter((key) => !isGiven(key))).toEqual([]);
  expect(given.filter((key) => !known.includes(key))).toEqual([]);
});

test("the manual gives the gate's codes, numbered in their order", () => {
  const [rules] = tablesIn("docs/rules.md", "Code");
  expect(rules.map(({ Rule, Code }) => `${Rule} ${Code}`)).toEqual(
    CODES.map((code, at) => `${at + 1} \`${code}\``),
  );
});

test("the manual gives the codes of errors, each with its HTTP status", () => {
  const [errors] = tablesIn("docs/errors.md", "Code");
  const given = errors.map(({ Code, Status }) => [Code.replaceAll("`", ""), Number(Status)]);
  expect(Object.fromEntries(given)).toEqual(STATUS);
});
