import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { servedApi } from "../support/api.js";
import { gatewayProject, LABELS } from "../support/gateway.js";
import { DECLARATION, SETTINGS, text } from "../support/guarded.js";
import { project } from "../support/project.js";

const FILES = {
  "mastbound.yaml": {
    functions: { web: { host: "open_web" } },
    integrations: { mail: { command: "mail-server", host: "local", env: { KEY: "${MAIL_KEY:-}" } } },
    labels: { "web.news": SETTINGS.labels["web.news"] },
  },
  "agents/helper.yaml": { ...DECLARATION, tools: [{ name: "web.news", host: "open_web" }] },
};

const bytesOf = ({ home }) =>
  ["ledger.db", "ledger.db-wal"].map((name) => readFileSync(join(home, name), "latin1")).join();

test("retries act once, in parallel, at another server and after a restart, and no result is kept for them", async () => {
  const result = text("pay-band-71000", { structuredContent: { band: "pay-band-72000" } });
  const made = await gatewayProject({
    mail: { http: true, tools: { read: { label: LABELS.private, result } } },
  });
  const [first, second] = [await servedApi(made, () => {}), await servedApi(made, () => {})];
  const { start, secret } = await first.program("agent");
  const { run } = await start();
  const send = (server) =>
    server.checking(server.client(secret))(`/runs/${run}/calls`, { tool: "mail.read" }, "k");
  const replies = await Promise.all([first, second, first, second].map(send)).finally(() =>
    Promise.all([first.close(), second.close()]),
  );
  replies.push(await send(await servedApi(made)));
  const [done, ...replays] = replies.sort((a, b) => a.status.localeCompare(b.status));
  expect(done.text).toMatch(/<untrusted-content>.*71000.*<untrusted-content>.*72000/s);
  expect(replays).toMatchObject(Array(4).fill({ status: "not_kept", replayed: true, is_error: false }));
  expect(made.servers.mail.received("tools/call")).toHaveLength(1);
  expect(bytesOf(made)).not.toContain("pay-band");
});

test("a go-ahead is given again under its own number, and the secret in it is not kept", async () => {
  const made = project(FILES);
  made.env.MAIL_KEY = "very-s3cret";
  const { call, post } = await (await (await servedApi(made)).program("helper")).start();
  const reply = await call("web.news", { a: "very-s3cret", b: 1 }, "k");
  expect(await call("web.news", { b: 1, a: "very-s3cret" }, "k")).toEqual({ ...reply, replayed: true });
  expect(reply.args.a).toBe("very-s3cret");
  expect((await post("end", {})).receipt.spent.steps).toBe(1);
  expect(bytesOf(made)).not.toContain("s3cret");
});

test("a retry is never given the secret that has replaced the one it sent", async () => {
  const made = project(FILES);
  made.env.MAIL_KEY = "leaked-s3cret";
  const { call } = await (await (await servedApi(made)).program("helper")).start();
  await call("web.news", { a: "leaked-s3cret" }, "k");
  made.env.MAIL_KEY = "fresh-s3cret";
  const retried = await call("web.news", { a: "leaked-s3cret" }, "k");
  expect(JSON.stringify(retried)).not.toContain("fresh");
  expect(retried.http).toBe(400);
});

test("a key belongs to one credential and one request, and is not spent by an error", async () => {
  const server = await servedApi(project(FILES));
  const [{ api }, other] = [await server.program("helper"), await server.program("helper")];
  const { session } = await api("/agents/helper/sessions", {}, "k");
  expect(await api("/agents/helper/sessions", {}, "k")).toMatchObject({ session, replayed: true });
  expect((await other.api("/agents/helper/sessions", {}, "k")).session).not.toBe(session);
  expect(await api(`/sessions/${session}/forks`, {}, "k")).toMatchObject({
    http: 400,
    message: expect.stringContaining("another request"),
  });
  const { run } = await api(`/sessions/${session}/runs`, { goal: "a" }, "r");
  expect((await api(`/sessions/${session}/runs`, { goal: "a" }, "r")).run).toBe(run);
  expect((await api(`/sessions/${session}/runs`, { goal: "b" }, "r")).http).toBe(400);
  expect((await api(`/runs/${run}/results`, { call: 9, text: "" }, "e")).http).toBe(404);
  expect((await api(`/runs/${run}/calls`, { tool: "web.news" }, "e")).status).toBe("go_ahead");
  expect((await api(`/runs/${run}/calls`, { tool: "web.news" }, "k".repeat(256))).http).toBe(400);
});

test("a request that was cut off before its reply was kept is not carried out again", async () => {
  const server = await servedApi(project(FILES));
  const { call, post } = await (await server.program("helper")).start();
  server.service.ledger.idempotencyKeys.finish = () => Promise.reject(new Error("cut off"));
  expect((await call("web.news", {}, "k")).status).toBe("go_ahead");
  expect(await call("web.news", {}, "k")).toMatchObject({ http: 409, code: "unfinished" });
  expect((await post("end", {})).receipt.spent.steps).toBe(1);
});
