import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { lastingProgram } from "../../src/setup/program.js";
import { project } from "../support/project.js";

it("starts a package that npx fetched, with its dependencies, after the cache is cleared", () => {
  const modules = "_npx/0a1b/node_modules";
  const p = project({
    [`${modules}/mastbound/dist/cli/main.js`]: 'console.log(require("dependency"))',
    [`${modules}/dependency/index.js`]: 'module.exports = "still here"',
  });
  const [command = "", ...args] = lastingProgram(join(p.folder, modules, "mastbound"), p.machine);
  rmSync(join(p.folder, "_npx"), { recursive: true });
  expect(execFileSync(command, args, { cwd: "/", env: {}, encoding: "utf8" })).toBe("still here\n");
});
