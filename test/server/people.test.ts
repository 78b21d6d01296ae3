import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { receiptOf } from "../../src/audit/receipts.js";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { startServer } from "../../src/doors/http/serve.js";
import { ADMIN, guarded } from "../support/guarded.js";
import { served } from "../support/server.js";

const HELPER = { agents: ["helper"] };

describe("a token", () => {
  test("is stored only as a hash, and stops when it expires, is revoked or loses its person", async () => {
    const world = await guarded();
    const { credentials, directory, token } = await served(world);
    const [one, two] = [await token("ann", HELPER, "editor"), await token("ann", HELPER)];
    const good = async ({ secret }, after = 0) =>
      (await credentials.bearerOf(secret, Date.now() + after)) !== undefined;
    expect(readFileSync(join(world.home, "ledger.db-wal"), "latin1")).not.toContain(one.secret.slice(-20));
    expect([await good(one), await good(one, 3_600_000)]).toEqual([true, false]);
    await world.cli(["tokens", "revoke", one.id]);
    expect([await good(one), await good(two)]).toEqual([false, true]);
    await directory.remove("ann", Date.now());
    await directory.save({ name: "ann", role: "admin" }, Date.now());
    expect(await good(two)).toBe(false);
  });

  test("is good for its own project alone", async () => {
    const [world, other] = [await guarded(), await guarded()];
    const { secret } = await (await served(world)).token("operator", HELPER);
    const elsewhere = await served({ ...other, machine: world.machine });
    expect(await elsewhere.credentials.bearerOf(secret, Date.now())).toBeUndefined();
  });

  test.each([
    ["admin", {}, { "mail.invite": /role editor/ }],
    [
      "viewer",
      {},
      { "mail.send": /role viewer/, "mail.invite": /role viewer/, "files.write": /role viewer/ },
    ],
    ["editor", { autonomy: "draft" }, { "mail.invite": /role editor/, "mail.send": /autonomy draft/ }],
  ])(
    "of an %s with %j holds the intersection, and names each loss with its cause",
    async (role, scope, lost) => {
      const world = await guarded();
      const { credentials, token } = await served(world);
      const { starter } = await credentials.bearerOf(
        (await token("ann", { ...HELPER, ...scope }, role)).secret,
        Date.now(),
      );
      expect((await world.seat({ starter }).call("mail.invite")).codes).toEqual(["not_declared"]);
      const { receipt } = await receiptOf(world.ledger, await world.lastRun());
      const causes = Object.entries(lost).map(([name, cause]) => ({
        name,
        cause: expect.stringMatching(cause),
      }));
      expect(receipt.lost).toEqual(causes);
    },
  );

  test("holds only the tools and agents of its scope, and has a session of its own", async () => {
    const { seat } = await guarded();
    const bearing = (id, scope) =>
      seat({
        starter: {
          ...ADMIN,
          via: "token",
          credential: { id, name: id, autonomy: "publish", ...HELPER, ...scope },
        },
      });
    await bearing("c_1", {}).call("mail.read");
    expect((await bearing("c_1", {}).call("mail.send")).kind).toBe("waiting");
    expect((await bearing("c_2", {}).call("mail.send")).kind).toBe("done");
    expect((await bearing("c_2", {}).call("mail.invite")).reason).toMatch(/no token is an admin/);
    expect((await bearing("c_3", { tools: ["web.news"] }).call("web.time")).reason).toMatch(
      /not in the scope/,
    );
    expect((await bearing("c_4", { agents: ["other"] }).call("web.time")).reason).toMatch(
      /not for this agent/,
    );
  });

  test("cannot go on in a run that its person started", async () => {
    const { ledger, policy, time, seat } = await guarded();
    const session = await startSession(ledger, ownerOf(policy(), ADMIN.name), time.now);
    const run = await nextRun(ledger, session.id, policy(), { starter: ADMIN }, time.now);
    expect((await seat({ starter: { ...ADMIN, via: "token" }, run }).call("web.time")).kind).toBe("failed");
  });
});

test("could answers for a person's role, and for a connection's scope", async () => {
  const { cli } = await guarded();
  await cli(["people", "add", "vic"]);
  await cli(["apps", "connect", "notebook", "--agent", "helper", "--autonomy", "draft"]);
  const [viewer, reads, sends] = await Promise.all([
    cli(["agent", "could", "helper", "tool:mail.send", "--as", "vic"]),
    cli(["apps", "could", "notebook", "tool:mail.read"]),
    cli(["apps", "could", "notebook", "tool:mail.send"]),
  ]);
  expect(viewer).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/started by: vic \(viewer\)\nwhy: .*role viewer/),
  });
  expect(reads).toMatchObject({ code: 0, stdout: expect.stringContaining("through notebook") });
  expect(sends).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("notebook has the autonomy draft"),
  });
});

describe("the server", () => {
  test("signs a browser in with a link once, and limits failed tries", async () => {
    const { anonymous, credentials, client } = await served(await guarded());
    const link = await credentials.link("operator", Date.now());
    expect((await client(link)("/api/console/me")).status).toBe(401);
    const replies = await Promise.all([1, 2].map(() => anonymous("/api/console/sign-in", { link })));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 401]);
    const browser = client(replies.find(({ status }) => status === 200).body.secret);
    expect((await browser("/api/console/me")).body).toMatchObject({ name: "operator", role: "admin" });
    await browser("/api/console/sign-out", {});
    expect((await browser("/api/console/me")).status).toBe(401);
    const guesses = await Promise.all(
      Array.from({ length: 20 }, () => anonymous("/api/console/sign-in", { link: "guess" })),
    );
    expect(guesses.filter(({ status }) => status === 429)).toHaveLength(11);
  });

  test("gives no link without a terminal", async () => {
    expect(await (await guarded()).cli(["console"])).toMatchObject({ code: 2, stdout: "" });
  });

  test("refuses a foreign Host or Origin and a cross-site request, and may not be framed", async () => {
    const { signedIn, url } = await served(await guarded());
    const browser = await signedIn("operator");
    const statusWith = (headers) =>
      new Promise((resolve) => {
        const sent = { headers: { authorization: `Bearer ${browser.secret}`, ...headers } };
        request(`${url}/api/console/me`, sent, (response) => resolve(response.resume().statusCode)).end();
      });
    const foreign = [
      { host: "evil.example" },
      { origin: "https://evil.example" },
      { origin: "null" },
      { "sec-fetch-site": "same-site" },
    ];
    expect(await Promise.all([{ origin: url }, ...foreign].map(statusWith))).toEqual([
      200, 403, 403, 403, 403,
    ]);
    expect((await browser("/api/console/me")).headers.get("content-security-policy")).toMatch(
      /default-src 'none'.*frame-ancestors 'none'/,
    );
  });

  test("will not listen beyond loopback without an https address", async () => {
    const { machine, config } = await guarded();
    await expect(startServer({ machine, config, address: "0.0.0.0", port: 0, log() {} })).rejects.toThrow(
      /unencrypted/,
    );
  });
});
