import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CHECKOUT, project } from "../support/project.js";

const EXAMPLES = join(CHECKOUT, "examples/permits");
const example = (name) => parse(readFileSync(join(EXAMPLES, name), "utf8"));

function blocksIn(page, language) {
  const text = readFileSync(join(CHECKOUT, "docs", page), "utf8");
  return [...text.matchAll(/^```(\w+)\n(.*?)^```/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
}

test("every recipe in the guide to permits loads, and each of its calls gets the verdict that it shows", async () => {
  const questions = blocksIn("permits.md", "yaml").map((block) => {
    const { permits, calls = [], ...rest } = parse(block);
    return {
      manifest: { ...example("assistant.yaml"), permits },
      labels: example("labels.yaml"),
      calls,
      ...rest,
    };
  });
  const { code, stdout, stderr } = await project().cli(["agent", "probe"], {
    input: JSON.stringify(questions),
  });
  expect([code, stderr]).toEqual([0, ""]);
  const verdicts = JSON.parse(stdout).flatMap(({ answers }) => answers.map(({ verdict }) => verdict));
  expect(verdicts).toEqual(questions.flatMap(({ calls }) => calls.map((call) => call.expect)));
  expect(new Set(verdicts)).toEqual(new Set(["allow", "ask", "refuse"]));
});

test("the commands on the analysis page succeed on the example, and worst-case prints what the page shows", async () => {
  const here = project();
  const commands = blocksIn("analysis.md", "sh").filter((block) => block.includes("assistant.yaml"));
  const results = await Promise.all(
    commands.map((line) => here.cli(line.trim().split(" ").slice(1), { cwd: EXAMPLES })),
  );
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(results[1].stdout).toContain(blocksIn("analysis.md", "text")[0]);
});
