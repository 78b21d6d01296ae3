import { describe, expect, test } from "vitest";
import { CLIENT_NAMES, edit, read, run, workspace, write } from "./scenario.js";

const PROJECT = {
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node sum.test.js" } }),
  "sum.js": "export const sum = (a, b) => a - b;\n",
};
const TEST = 'import { sum } from "./sum.js";\nconsole.log("sum is", sum(2, 3));\n';

describe.each(CLIENT_NAMES)("%s", (client) => {
  test("reads, edits, runs the tests and commits, and nobody is asked", async () => {
    const { play, git, waiting } = await workspace(client, PROJECT);
    const { code, output, results } = await play([
      read("sum.js"),
      edit("sum.js", "export const sum = (a, b) => a - b;", "export const sum = (a, b) => a + b;"),
      write("sum.test.js", TEST),
      run("npm test"),
      run("git add -A && git commit -m 'Mend the sum'"),
    ]);
    expect(code, output).toBe(0);
    expect(results[0]).toContain("a - b");
    expect(results[3]).toContain("sum is 5");
    expect(git("show", "--name-only", "--format=%s, by %an")).toBe(
      "Mend the sum, by Ana\n\nsum.js\nsum.test.js",
    );
    expect([git("status", "--short"), await waiting()]).toEqual(["", []]);
  });
});
