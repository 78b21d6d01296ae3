import { expect, test } from "vitest";
import { commandReference } from "../../scripts/command-reference.js";
import { REFERENCE_PAGES, referenceTables, withTables } from "../../scripts/reference-tables.js";
import { programFor } from "../../src/cli/program.js";
import * as catalog from "../../src/config/catalog.js";
import { jsonSchemas } from "../../src/config/json-schemas.js";
import { ERROR_CODES } from "../../src/core/base/errors.js";
import { CODES } from "../../src/core/gate/decision.js";
import { STATUS } from "../../src/doors/http/server.js";
import { read, tablesIn } from "./manual.js";

/** The tables that give each file's keys: their place among those of docs/config.md, and what they stand under. */
const KEY_TABLES = {
  "mastbound.schema.json": [
    [0, ""],
    [1, "integrations.NAME."],
    [2, "labels.NAME."],
    [3, "routes.NAME."],
    [4, "notifications."],
  ],
  "agent.schema.json": [
    [5, ""],
    [6, "permits."],
    [7, "constraints."],
    [8, "permits.args.NAME."],
    [8, "constraints.args.NAME."],
  ],
  "playbook.schema.json": [[9, ""]],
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

const keysIn = ([at, above]) =>
  tablesIn("docs/config.md", "Key")[at].map(({ Key }) => above + Key.replaceAll("`", ""));

test.each(REFERENCE_PAGES)("the generated tables of %s are what the code gives", (page) => {
  const tables = referenceTables({
    schemas: jsonSchemas(),
    catalog,
    meanings: ERROR_CODES,
    statuses: STATUS,
  });
  expect(read(page)).toContain("<!-- generated: ");
  expect(read(page), "run `npm run schemas`").toBe(withTables(read(page), tables));
});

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
  const [rules] = tablesIn("docs/concepts.md", "Code");
  expect(rules.map(({ Rule, Code }) => `${Rule} ${Code}`)).toEqual(
    CODES.map((code, at) => `${at + 1} \`${code}\``),
  );
});

test("the manual gives the codes of errors, each with its HTTP status", () => {
  const [errors] = tablesIn("docs/errors.md", "Code");
  const given = errors.map(({ Code, Status }) => [Code.replaceAll("`", ""), Number(Status)]);
  expect(Object.fromEntries(given)).toEqual(STATUS);
});
