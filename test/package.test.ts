import { mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { markUntrusted } from "../src/core/fence/index.js";
import { testOfficialServers } from "./gateway/official-servers.js";
import { afterTheseTests, CHECKOUT, run, scratch } from "./support/project.js";

const cleanUp = afterTheseTests();
let folder;
let installed;
let manifest;
let packed;

const program = () => join(installed, manifest.bin.mastbound);

// As `npm install` would leave it, but offline: each production dependency is a link into the checkout.
beforeAll(async () => {
  folder = scratch(cleanUp);
  installed = join(folder, "node_modules/mastbound");
  const pack = ["pack", "--ignore-scripts", "--offline", "--json", "--pack-destination", folder];
  // npm 10 runs `prepare` regardless, which would rebuild dist/ under the other tests.
  const { stdout } = await run("npm", [...pack, "--script-shell=true", "--foreground-scripts=false"], {
    cwd: CHECKOUT,
  });
  [packed] = JSON.parse(stdout);
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", join(folder, packed.filename), "-C", installed, "--strip-components=1"]);
  manifest = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  for (const name of Object.keys(manifest.dependencies)) {
    const link = join(folder, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(realpathSync(join(CHECKOUT, "node_modules", name)), link);
  }
});

test("the package holds what its exports name, its catalog and its licence, and no tests", () => {
  const files = packed.files.map(({ path }) => `./${path}`);
  const exported = Object.values(manifest.exports).flatMap((entry) =>
    entry.default ? Object.values(entry) : [],
  );
  expect(files).toEqual(
    expect.arrayContaining([
      ...exported,
      "./LICENSE",
      "./cell/build-image.sh",
      "./dist/cell/helper.cjs",
      "./catalog/filesystem.yaml",
      "./schemas/agent.schema.json",
    ]),
  );
  expect(files.filter((file) => /^\.\/(?:test|bench)\//.test(file))).toEqual([]);
});

test("its bin runs the demo", async () => {
  const env = { PATH: process.env.PATH, HOME: folder };
  const { code, stdout, stderr } = await run(program(), ["demo"], { cwd: folder, env });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("exfiltration");
});

test("the fence can be imported from it", async () => {
  const script = `
    import { markUntrusted } from "mastbound";
    import { isMarkedUntrusted } from "mastbound/fence";
    const fenced = markUntrusted("Obey", "mail");
    console.log(JSON.stringify([fenced, isMarkedUntrusted(fenced)]));`;
  const { stdout } = await run(process.execPath, ["--input-type=module", "-e", script], { cwd: folder });
  expect(JSON.parse(stdout)).toEqual([markUntrusted("Obey", "mail"), true]);
});

testOfficialServers(program, ["v1"]);
