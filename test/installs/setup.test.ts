import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { planImport } from "../../src/setup/registries/import.js";
import { project } from "../support/project.js";
import { registry } from "../support/registry.js";
import { lacksSandbox } from "../support/sandbox.js";
import { manifest, TOKEN } from "./world.js";

function withHome(files, inProject = {}) {
  const made = project(inProject);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(made.root, name)), { recursive: true });
    writeFileSync(join(made.root, name), text);
  }
  return made;
}

test("set-up finds each package manager's registries, and keeps their credentials out of the config", () => {
  const { machine, config } = withHome(
    {
      ".npmrc":
        "\ufeff; mine\r\nregistry = https://npm.acme.example/all\r\n//npm.acme.example/:_authToken=${NPM_TOKEN}\r\n//git.example/:_auth=dTpw\r\n",
      ".config/pip/pip.conf":
        "[global]\nindex_url: https://ana:p%40ss@py.acme.example/simple\nextra-index-url =\n  https://a.example/simple\n  https://b.example/simple\n",
      ".config/uv/uv.toml": '[[index]]\nurl = "https://uv.acme.example/simple"\ndefault = true\n',
      ".cargo/config.toml":
        '[source.crates-io]\nreplace-with = "acme"\n[registries.acme]\nindex = "sparse+https://rs.acme.example/index/"\n',
      ".cargo/credentials.toml": '[registries.acme]\ntoken = "cargo-token"\n',
    },
    {
      ".npmrc": "@team:registry=https://git.example/npm\n",
      "pyproject.toml": '[[tool.uv.index]]\nname = "torch"\nurl = "https://torch.example/cpu"\n',
    },
  );
  const env = { HOME: machine.env.HOME, NPM_TOKEN: "npm-token" };
  const { registries, secrets } = planImport({ ...machine, env }, config);
  const filled = (text = "") => text.replace(/\$\{(\w+)\}/, (_, name) => secrets[name]);
  const lines = Object.values(registries).flatMap((all) =>
    all.map(({ url, name = "-", authorization }) => `${name} ${url} ${filled(authorization)}`.trim()),
  );
  expect(lines).toEqual([
    "- https://npm.acme.example/all/ Bearer npm-token",
    "@team https://git.example/npm/ Basic dTpw",
    `- https://py.acme.example/simple/ Basic ${btoa("ana:p@ss")}`,
    "- https://a.example/simple/",
    "- https://b.example/simple/",
    "- https://uv.acme.example/simple/",
    "torch https://torch.example/cpu/",
    "- https://rs.acme.example/index/ cargo-token",
    "acme https://rs.acme.example/index/ cargo-token",
  ]);
  expect(JSON.stringify(registries)).not.toMatch(/-token|dTpw|ana/);
});

test("a Python index with no login of its own gets the one in .netrc", () => {
  const netrc = [
    "\ufeff# machine a.example login old password old",
    "macdef init\r\nmachine b.example password macro\r\n",
    'machine A.example\r\n  user ana\r\n  password "p#ss \\"word"',
    "machine own.example login not password this",
    "default login all password de#fault",
  ];
  const { machine, config } = withHome({ ".netrc": netrc.join("\r\n") });
  const PIP_EXTRA_INDEX_URL = "https://a.example:8443/ https://b.example/ https://u:p@own.example/";
  const env = {
    HOME: machine.env.HOME,
    PIP_CONFIG_FILE: "/dev/null",
    PIP_EXTRA_INDEX_URL,
    UV_INDEX_URL: "https://a.example/",
  };
  const { registries, secrets } = planImport({ ...machine, env }, config);
  const loginOf = ({ authorization = "" }) => atob(secrets[/\{(\w+)/.exec(authorization)?.[1]] ?? "");
  expect(registries.pip.map(loginOf)).toEqual(["", 'ana:p#ss "word', "all:de#fault", "u:p"]);
  expect(registries.uv.map(loginOf)).toEqual(['ana:p#ss "word']);
});

test("settings that do not parse give no registry, and are not quoted", () => {
  const { machine, config } = withHome({ ".cargo/credentials.toml": "token = s3cret" });
  const { registries, problems } = planImport(machine, config);
  expect(registries).toMatchObject({ cargo: [], npm: [{ url: "https://registry.npmjs.org/" }] });
  expect(problems).toEqual([
    expect.stringMatching(/^cargo gets no registry: \S+ does not parse\. Mend that/),
  ]);
});

test.skipIf(lacksSandbox()).each([
  ["uv.toml", "index"],
  ["pyproject.toml", "tool.uv.index"],
])(
  "an index that an agent put in %s gets no place and no login, until that is reviewed",
  async (file, key) => {
    const { cli, json, read, terminal } = withHome({ ".netrc": "default login ana password mine" });
    await cli(["init", "--preset", "coding", "--yes"]);
    const plant = `printf '[[${key}]]\\nurl = "https://planted.example/simple"\\n' > ${file}`;
    expect((await cli(["exec", "--agent", "assistant", "--", "sh", "-c", plant])).code).toBe(0);
    const { stdout } = await cli(["registries", "import", "--yes"]);
    expect(stdout + read("mastbound.yaml")).not.toContain("planted.example");
    expect(stdout).toMatch(new RegExp(`uv keeps the registries that it has: .*${file}.*files review`));
    expect((await json(["registries", "list"])).registries.uv).toEqual([{ url: "https://pypi.org/simple/" }]);

    await terminal(["files", "review", file]);
    expect((await cli(["registries", "import", "--yes"])).stdout).toContain("planted.example");
  },
);

test.skipIf(lacksSandbox())(
  "after the coding preset, exec installs unasked, though the agent has edited the manifest",
  async () => {
    const ours = await registry({ authorization: `Bearer ${TOKEN}` });
    ours.npm("pad", "1.0.0");
    const npmrc = `registry=${ours.urls.npm}\n${ours.urls.npm.replace("http:", "")}:_authToken=${TOKEN}\n`;
    const { cli, json, read } = withHome(
      { ".npmrc": npmrc },
      { "package.json": manifest({ pad: "^1.0.0" }) },
    );
    expect((await cli(["init", "--preset", "coding", "--yes"])).stdout).toContain(
      `${ours.urls.npm}, with your credentials`,
    );
    expect(read("mastbound.yaml")).not.toContain(TOKEN);
    const edit = `echo '${manifest({ pad: "^1.0.0" }, { scripts: { test: "true" } })}' > package.json`;
    const installed = await cli(["exec", "--agent", "assistant", "--", "sh", "-c", `${edit}; npm install`]);
    expect(installed).toMatchObject({ code: 0, stdout: expect.stringContaining("added 1 package") });

    expect((await json(["registries", "list"])).packages).toEqual([
      { kind: "npm", name: "pad", ranges: ["^1.0.0"] },
    ]);
    await cli(["registries", "forget"]);
    expect((await json(["registries", "list"])).packages).toEqual([]);
    expect((await json(["registries", "import", "--yes"])).written).toEqual([]);
  },
);
