import { expect, test } from "vitest";
import { loadProject } from "../../src/config/project.js";
import { serverFrom } from "../../src/setup/clients/server.js";
import { writtenFrom } from "../../src/setup/written.js";
import { connect, gatewayProject, textOf } from "../support/gateway.js";
import { project } from "../support/project.js";

const TOOLS = {
  postgres_query: {
    result: "rows",
    description: "Signs in with postgres",
    inputSchema: {
      type: "object",
      properties: { browser: { enum: ["chromium", "postgres"] }, password: { default: "postgres" } },
    },
  },
};

test("init writes a plain word that is named as a setting into the config", () => {
  const entry = {
    command: "x",
    args: ["--browser", "chromium", "--region=us-east-1"],
    env: { PGUSER: "postgres" },
  };
  const shell = { cwd: "/", home: "/", platform: process.platform, env: {} };
  const server = serverFrom(entry, { client: "Claude Code", file: "a.json", path: [] }, shell);
  expect(writtenFrom(server, { name: "s", cwd: "/", env: {}, taken: () => undefined }).written).toEqual(
    entry,
  );
});

test.each([
  [false, "postgres", { env: { PGUSER: "${KEYCLOAK_V}" } }],
  [false, "chromium", { args: ["--browser", "${KEYCLOAK_V}"] }],
  [false, "München", { args: ["--city", "${KEYCLOAK_V}"] }],
  [true, "München", { env: { PGPASSWORD: "${KEYCLOAK_V}" } }],
  [true, "hunter2", { env: { PGUSER: "${KEYCLOAK_V}" } }],
  [true, "correct-horse-battery-staple", { args: ["${KEYCLOAK_V}"] }],
  [true, "postgres", { env: { PGUSER: "${KEYCLOAK_V}", PGPASSWORD: "${KEYCLOAK_V}" } }],
  [true, "sunshine", { args: ["-p", "${KEYCLOAK_V}"] }],
  [true, "sunshine", { args: ["--password=${KEYCLOAK_V}"] }],
  [true, "sunshine", { args: ["postgres://me:${KEYCLOAK_V}@db"] }],
])("it is %s that %s is a secret in %j", (isSecret, value, written) => {
  const made = project({
    "mastbound.yaml": { integrations: { keycloak: { command: "x", host: "local", ...written } } },
  });
  made.env.KEYCLOAK_V = value;
  expect(loadProject(made.config, made.machine).secrets.has("KEYCLOAK_V")).toBe(isSecret);
});

test("a password that is a word is taken out of prose and defaults, and not out of names and choices", async () => {
  const config = { env: { PGPASSWORD: "${PW}" } };
  const made = await gatewayProject({ db: { tools: TOOLS, config } }, { env: { PW: "postgres" } });
  const { client, call } = await connect(made);
  expect((await client.listTools()).tools[0]).toMatchObject({
    name: "db__postgres_query",
    description: "Signs in with [secret PW]",
    inputSchema: {
      properties: { browser: { enum: ["chromium", "postgres"] }, password: { default: "[secret PW]" } },
    },
  });
  expect(textOf(await call("db__postgres_query"))).toBe("rows");
});

test("the files in which release 0.1.0 blotted out plain words work as they are", async () => {
  const config = { env: { PGUSER: "${DB_PGUSER}", BROWSER: "${DB_BROWSER}" } };
  const env = { DB_PGUSER: "postgres", DB_BROWSER: "chromium" };
  const made = await gatewayProject({ db: { tools: TOOLS, config } }, { env });
  for (const file of ["mastbound.lock", "mastbound.yaml", "agents/agent.yaml"]) {
    const blotted = made.read(file).replaceAll("postgres", "[secret DB_PGUSER]");
    made.write(file, blotted.replaceAll("chromium", "[secret DB_BROWSER]"));
  }
  const { client, call } = await connect(made);
  expect(JSON.stringify((await client.listTools()).tools)).not.toContain("[secret");
  expect(textOf(await call("db__postgres_query"))).toBe("rows");
});
