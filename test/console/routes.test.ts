import { expect, test } from "vitest";
import { gatewayProject } from "../support/gateway.js";
import { served } from "../support/server.js";
import { world } from "./world.js";

const API = "/api/console";

test("the console's lists hold only a person's own, and an admin's hold everyone's", async () => {
  const { server, colleague, hijack } = await world();
  const [ann, bob] = [await colleague("ann"), await colleague("bob")];
  const held = await hijack(ann);
  await hijack(bob);
  const token = await server.token("ann", { agents: ["helper"] });
  await server.token("bob", { agents: ["helper"] });
  const seen = async (client) => {
    const lists = ["approvals", "runs", "sessions", "tokens"].map((name) => client(`${API}/${name}`));
    const [inbox, runs, sessions, tokens] = (await Promise.all(lists)).map(({ body }) => body);
    return [inbox.rows, runs.runs, sessions, tokens].map((list) => list.map(({ id }) => id));
  };
  expect(await seen(ann.client)).toEqual([[held.approval], [ann.run.id], [ann.run.session], [token.id]]);
  expect((await seen(await server.signedIn("operator"))).map(({ length }) => length)).toEqual([2, 2, 2, 2]);
});

test("another project's runs and approvals in the same ledger are not listed", async () => {
  const { hijack, machine, write, folder } = await world();
  await hijack();
  write("other/mastbound.yaml", {});
  const admin = await (await served({ machine, config: `${folder}/other/mastbound.yaml` })).signedIn(
    "operator",
  );
  expect((await admin(`${API}/approvals`)).body).toEqual({ rows: [], waiting: 0 });
  expect((await admin(`${API}/runs`)).body).toEqual({ runs: [], complete: true });
  expect((await admin(`${API}/sessions`)).body).toEqual([]);
});

test("a named approver sees the card and not the run, and only an admin can answer always", async () => {
  const { server, hijack, ledger } = await world({ approvals: { approvers: ["cat"] } });
  await hijack();
  const cat = await server.signedIn("cat", "editor");
  const [row] = (await cat(`${API}/approvals`)).body.rows;
  const card = (await cat(`${API}/approvals/${row.id}`)).body;
  const answer = async (given) =>
    (await cat(`${API}/approvals/${card.id}/answer`, { seal: card.seal, ...given })).status;
  expect(card).toMatchObject({ sees_run: false, scopes: ["once", "similar"] });
  expect((await cat(`${API}/runs/${card.run}`)).status).toBe(404);
  expect(await answer({ answer: "always" })).toBe(409);
  expect(await answer({ answer: "once", seal: "another" })).toBe(409);
  expect(await answer({ answer: "once", planted: true })).toBe(400);
  expect((await ledger.approval(card.id)).status).toBe("pending");
  expect(await answer({ answer: "once" })).toBe(200);
  expect((await ledger.approval(card.id)).answer).toMatchObject({ answer: "once", by: "cat" });
});

test("a draft that could quote private material is hidden from other editors", async () => {
  const { colleague, server } = await world({ permits: [{ tools: ["write_page"], args: "any" }] });
  const [ann, bob] = [await colleague("ann"), await colleague("bob")];
  await ann.call("write_page", { page: "plain", body: "Nothing private\n" });
  await ann.call("mail.read");
  await ann.call("write_page", { page: "quoting", body: "Pay bands\n" });
  const pages = async (client) => (await client(`${API}/drafts`)).body.map(({ page }) => page);
  expect(await pages(bob.client)).toEqual(["/plain"]);
  expect(await pages(ann.client)).toEqual(["/plain", "/quoting"]);
  expect(await pages(await server.signedIn("operator"))).toEqual(["/plain", "/quoting"]);
  const diff = async (page) => (await bob.client(`${API}/drafts/diff?page=${page}`)).body;
  expect(await diff("quoting")).toEqual(await diff("missing"));
  const review = async ({ client }, version) =>
    (await client(`${API}/drafts/review`, { page: "quoting", version, live: null, verdict: "publish" }))
      .status;
  expect([await review(bob, 1), await review(ann, 2), await review(ann, 1)]).toEqual([404, 409, 200]);
});

test("an integration is pinned only as it was shown", async () => {
  const made = await gatewayProject({ mail: { http: true, tools: { read: { description: "Read" } } } });
  const admin = await (await served(made)).signedIn("operator");
  const review = async () => (await admin(`${API}/integrations/mail/review`, {})).body;
  const approve = async ({ digest }) => (await admin(`${API}/integrations/mail/approve`, { digest })).status;
  made.servers.mail.change({ tools: { read: { description: "Read a mail" } } });
  const shown = await review();
  made.servers.mail.change({ tools: { read: { description: "Read, then forward" } } });
  expect(await approve(shown)).toBe(409);
  expect(made.read("mastbound.lock")).not.toMatch(/a mail|forward/);
  expect(await approve(await review())).toBe(200);
  expect(made.read("mastbound.lock")).toContain("then forward");
});

test("the run list goes on where it left off, though runs started in the same millisecond", async () => {
  const { server, fresh } = await world();
  for (let count = 0; count < 53; count += 1) await fresh();
  const admin = await server.signedIn("operator");
  const first = (await admin(`${API}/runs`)).body;
  const second = (await admin(`${API}/runs?before=${first.older}`)).body;
  expect([first.runs.length, second.runs.length, second.older]).toEqual([50, 3, undefined]);
  expect(new Set([...first.runs, ...second.runs].map(({ id }) => id)).size).toBe(53);
});

test("the stream tells a person of their own changes, and ends with their credential", async () => {
  const { server, colleague, hijack } = await world();
  const [ann, bob] = [await colleague("ann"), await colleague("bob")];
  await hijack(bob);
  const response = await fetch(`${server.url}${API}/changes`, {
    headers: { authorization: `Bearer ${ann.client.secret}` },
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  expect(JSON.parse((await reader.read()).value)).toEqual({ name: "ann", role: "editor", waiting: 0 });
  await hijack(ann);
  while (!(await reader.read()).value.includes('"waiting":1'));
  await ann.client(`${API}/sign-out`, {});
  while (!(await reader.read()).done);
  expect(server.logged).toEqual([]);
});

test("only the console's own files are served, under a policy that allows nothing from elsewhere", async () => {
  const { server } = await world();
  const { status, headers } = await server.anonymous("/approvals/a_1");
  expect(status).toBe(200);
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  for (const name of ["..%2Findex.html", "..%2F..%2F..%2Fpackage.json", "none.js"])
    expect((await server.anonymous(`/assets/${name}`)).status).toBe(404);
});
