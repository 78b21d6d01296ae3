// `npm install GIT_URL`, with the real npm and the real `prepare` script. The package is a small stand-in that
// also needs a tool to build and a dependency to run, since installing the real one takes minutes.
import { mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, run, scratch } from "./support/project.js";

test.each([
  ["globally", "--global", "global/bin"],
  ["as a dependency", "--prefix app", "app/node_modules/.bin"],
])("an install from a git URL %s builds a copy that runs without the clone", async (_, flags, bins) => {
  const root = realpathSync(scratch());
  const env = { PATH: process.env.PATH, HOME: root, npm_config_prefix: join(root, "global") };
  const { name, type, bin, scripts } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  const files = {
    ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
    "app/package.json": "{}",
    "tool/package/package.json": '{ "name": "tool", "version": "1.0.0" }',
    "tool/package/index.js": 'require("node:fs").cpSync("src", "dist", { recursive: true });',
    "needed/package/package.json": '{ "name": "needed", "version": "1.0.0" }',
    "needed/package/index.js": 'console.log("it runs");',
    "source/scripts/prepare.js": readFileSync(join(CHECKOUT, "scripts/prepare.js")),
    [`source/${bin[name].replace(/^dist/, "src")}`]: '#!/usr/bin/env node\nimport "needed";',
    "source/package.json": JSON.stringify({
      ...{ name, type, bin, version: "1.0.0", files: ["dist"] },
      scripts: { prepare: scripts.prepare, build: "node node_modules/tool" },
      dependencies: { needed: `file:${root}/needed.tgz` },
      devDependencies: { tool: `file:${root}/tool.tgz` },
    }),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const sh = async (line) => {
    const { code, stdout, stderr } = await run("sh", ["-ec", line], { cwd: root, env });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  await sh(`for name in tool needed; do tar -czf $name.tgz -C $name package; done
    cd source; npm install --package-lock-only --ignore-scripts
    sed 's|file:../|file:${root}/|' package-lock.json > lock; mv lock package-lock.json
    git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm first`);
  await sh(`npm install ${flags} git+file://${root}/source`);
  for (const folder of ["source", ".npm"]) rmSync(join(root, folder), { recursive: true });
  expect(await sh(`${bins}/${name}`)).toBe("it runs\n");
});
