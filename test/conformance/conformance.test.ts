import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { lacksNode22, NODE_22 } from "../support/programs.js";
import { CHECKOUT, run, scratch } from "../support/project.js";
import { direct, through } from "./sides.js";

const SUITE = join(CHECKOUT, "node_modules/@modelcontextprotocol/conformance");

const yamlIn = (file) => parse(readFileSync(file, "utf8"));
const DROPPED = yamlIn(join(import.meta.dirname, "dropped.yaml"));

/** Every check that the suite made, named `SCENARIO:CHECK`. */
async function checksAt(url, revision) {
  const folder = scratch();
  const options = ["--url", url, "--requirements", revision, "--output-dir", folder];
  await run(NODE_22, [join(SUITE, "dist/index.js"), "server", ...options]);
  return readdirSync(folder).flatMap((entry) => {
    const file = join(folder, entry, "checks.json");
    const scenario = entry.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, "");
    // A scenario that cannot even start writes none.
    const checks = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
    return checks.map((check) => ({ ...check, scenario, name: `${scenario}:${check.id}` }));
  });
}

/** The names of the checks that passed each time that they were made. */
function passed(checks) {
  const faulted = checks
    .filter(({ status }) => status === "FAILURE" || status === "WARNING")
    .map(({ name }) => name);
  return new Set(
    checks
      .filter(({ name, status }) => status === "SUCCESS" && !faulted.includes(name))
      .map(({ name }) => name),
  );
}

describe.skipIf(lacksNode22())("the official conformance suite", () => {
  test.each(["2025-11-25", "2026-07-28"])(
    "on %s, what passes directly passes through the gateway, but for what is dropped on purpose",
    async (revision) => {
      const modern = revision >= "2026";
      const sides = [
        await direct(modern, onTestFinished),
        await through(await direct(modern, onTestFinished), onTestFinished),
      ];
      const [plain, gated] = await Promise.all(sides.map((url) => checksAt(url, revision)));

      // A fixture that failed a required scenario would excuse the gateway from it.
      const required = yamlIn(join(SUITE, "requirements", `${revision}.yaml`)).server;
      const failed = plain.filter(
        ({ scenario, status }) => required.includes(scenario) && status === "FAILURE",
      );
      expect.soft(failed.map(({ name, errorMessage }) => `${name}: ${errorMessage}`)).toEqual([]);
      expect(plain.map(({ scenario }) => scenario)).toEqual(expect.arrayContaining(required));

      const kept = passed(gated);
      const lost = [...passed(plain)].filter((name) => !kept.has(name));
      const excused = DROPPED.flatMap((reason) => reason[revision] ?? []);
      const covers = (entry, name) => name === entry || name.startsWith(`${entry}:`);
      const explained = (name) => `${name}: ${gated.find((check) => check.name === name)?.errorMessage}`;
      expect(lost.filter((name) => !excused.some((entry) => covers(entry, name))).map(explained)).toEqual([]);
      expect(
        excused.filter((entry) => !lost.some((name) => covers(entry, name))),
        "these pass now",
      ).toEqual([]);
    },
    120_000,
  );
});
