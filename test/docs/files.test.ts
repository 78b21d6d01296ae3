import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadAgent, loadProject } from "../../src/config/project.js";
import { settingsSchema } from "../../src/config/settings.js";
import { project } from "../support/project.js";
import { BLOCKS, isInGuide, read, shown } from "./manual.js";

/** What a fragment of a declaration stands in. */
const BARE = {
  name: "bare",
  kind: "task",
  purpose: "Hold a fragment",
  autonomy: "publish",
  budget: { steps: 1, tool_calls: 1, duration: "1m" },
};

/** These are no config files: the recipes are run below, and the cases in test/runner/evaluations.test.ts. */
const isOtherKind = ({ page, text }) => page === "docs/permits.md" || text.startsWith("# evals/");

const FILES = BLOCKS.filter((block) => block.language === "yaml" && !isOtherKind(block) && !isInGuide(block));

test.each(FILES)("the YAML at $place loads", ({ text }) => {
  const keys = parse(text);
  const isSettings = Object.keys(keys).every((key) => key in settingsSchema.out.shape);
  const { name, ...declaration } = { ...BARE, ...(isSettings ? {} : keys) };
  const { config, machine } = project({
    "mastbound.yaml": isSettings ? text : shown("docs/config.md", "yaml", 2)[0],
    [`agents/${name}.yaml`]: { name, ...declaration },
  });
  expect(loadAgent(loadProject(config, machine), name).grant.agent).toBe(name);
});

test("every recipe for a permit loads, and each of its calls gets the verdict that it shows", async () => {
  const example = (name) => parse(read(`examples/permits/${name}`));
  const recipes = BLOCKS.filter(({ page, language }) => language === "yaml" && page === "docs/permits.md");
  const questions = recipes.map(({ text }) => {
    const { permits, constraints, calls = [], ...rest } = parse(text);
    return {
      manifest: { ...example("assistant.yaml"), permits, constraints },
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
