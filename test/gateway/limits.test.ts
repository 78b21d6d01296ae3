import { beforeAll, describe, expect, test } from "vitest";
import { connect, connectRaw, gatewayProject, LABELS, textOf } from "../support/gateway.js";
import { afterTheseTests } from "../support/project.js";

const MIB = 1024 * 1024;
const TOO_LARGE = "over the size limit of 10 MiB";
const TOO_DEEP = "over the nesting limit of 64 levels";
const TOO_MANY = "over the limit of 1,000,000 keys and values";
const tools = {
  take: { result: "taken" },
  large: { does: "large" },
  fenced: { does: "large", label: LABELS.untrusted },
  many: { does: "many" },
  deep: { does: "deep" },
};
const nested = (levels) => `${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`;

const cleanUp = afterTheseTests();
let project;
let gateway;

beforeAll(async () => {
  const servers = {
    stdio: { tools },
    events: { tools, http: true },
    json: { tools, http: true, era: "2026" },
  };
  project = await gatewayProject(servers, { cleanUp });
  gateway = await connect(project, { cleanUp });
});

describe("from the client", () => {
  test("9 MiB passes; past 10 MiB is refused by name and recorded, and the connection goes on", async () => {
    await expect(gateway.call("stdio__take", { text: "x".repeat(10 * MIB) })).rejects.toThrow(TOO_LARGE);
    expect(project.servers.stdio.calls("take")).toEqual([]);
    expect((await project.cli(["audit", "export"])).stdout).toContain(TOO_LARGE);
    expect(textOf(await gateway.call("stdio__take", { text: "x".repeat(9 * MIB) }))).toBe("taken");
    project.servers.stdio.clear();
  });

  test("64 levels pass, and 65 are refused by name", async () => {
    await expect(gateway.call("stdio__take", JSON.parse(nested(65)))).rejects.toThrow(TOO_DEEP);
    expect(textOf(await gateway.call("stdio__take", JSON.parse(nested(64))))).toBe("taken");
  });

  test("so are 200,000 levels, and a long message whose id comes first or cannot be found", async () => {
    const raw = await connectRaw(project);
    const params = (args) => `"method":"tools/call","params":{"name":"stdio__take","arguments":${args}}`;
    const long = params(`{"text":"${"x".repeat(11 * MIB)}"}`);
    raw.write(`{"jsonrpc":"2.0","id":1,${params(nested(200_000))}}`);
    raw.write(`{"jsonrpc": "2.0", "id": "é#2", ${long}}`);
    raw.write("x".repeat(11 * MIB));
    expect((await raw.replyTo(1)).error.message).toContain(TOO_DEEP);
    expect((await raw.replyTo("é#2")).error.message).toContain(TOO_LARGE);
    expect((await raw.replyTo(undefined)).error.message).toContain(TOO_LARGE);
    expect(textOf(await raw.call(3, "stdio__take"))).toBe("taken");
  });
});

describe.each(["stdio", "events", "json"])("from a server that answers in %s", (name) => {
  test("past 10 MiB is refused by name, and then 9 MiB passes", async () => {
    const refused = await gateway.call(`${name}__large`, { size: 10 * MIB });
    expect(refused.isError).toBe(true);
    expect(textOf(refused)).toMatch(new RegExp(`${name}.*${TOO_LARGE}`));
    expect(textOf(await gateway.call(`${name}__large`, { size: 9 * MIB }))).toHaveLength(9 * MIB);
  });

  test("too many values are refused by name, and then commas in a text pass", async () => {
    const refused = await gateway.call(`${name}__many`, { count: 1_000_000 });
    expect(textOf(refused)).toMatch(new RegExp(`${name}.*${TOO_MANY}`));
    expect((await gateway.call(`${name}__many`, { count: 1000 })).structuredContent.list).toHaveLength(1000);
    expect(textOf(await gateway.call(`${name}__take`, { text: '\\",'.repeat(1_100_000) }))).toBe("taken");
  });

  test("65 levels are refused by name, and then 64 pass", async () => {
    expect(textOf(await gateway.call(`${name}__deep`, { levels: 65 }))).toContain(TOO_DEEP);
    expect((await gateway.call(`${name}__deep`, { levels: 64 })).structuredContent).toEqual(
      JSON.parse(nested(64)),
    );
  });
});

test("a result that only the fence takes past 10 MiB does not cost the client its connection", async () => {
  await expect(gateway.call("stdio__fenced", { size: 10 * MIB - 150 })).rejects.toThrow(TOO_LARGE);
  expect(textOf(await gateway.call("stdio__take"))).toBe("taken");
});

test.each(["mastbound.yaml", "agents/agent.yaml"])("%s may hold 1 MiB, and no more", async (file) => {
  const text = project.read(file);
  project.write(file, `${text}#`.padEnd(MIB + 1, "x"));
  expect(textOf(await gateway.call("stdio__take"))).toContain(`${file} is over the size limit of 1 MiB`);
  project.write(file, `${text}#`.padEnd(MIB, "x"));
  expect(textOf(await gateway.call("stdio__take"))).toBe("taken");
});
