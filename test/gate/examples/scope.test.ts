import { expect, test } from "vitest";
import { folded, isWithin } from "../../../src/core/gate/protected.js";
import { mayConnect, namesHost } from "../../../src/core/gate/scope.js";
import { capability, decided, delegate, file, host, label, tool } from "./facts.js";

const READS = { label: label(["read_workspace"], { paths: ["path"] }), host: "local" };
const WRITES = { label: label(["read_workspace", "write_workspace"], { paths: ["path"] }), host: "local" };
const onFile = (more) => tool({ host: "local", files: [file(), file(more)] });
const onPages = (...pages) => capability("read_page", { ref: "live", pages });
const HELP = { retrieval: { refs: ["live"], path: "/help", types: ["faq"], locales: ["en"] } };
const FAQ = { path: "/help/a", type: "faq", locale: "en" };

test.each([
  ["not its integration's", tool({ host: "other.example" })],
  ["http or https URL", capability("fetch_url")],
  ["may reach are docs.example", capability("fetch_url", { host: "other.example" })],
  ["may reach are a, b", host("c"), { hosts: ["a", "b"] }],
  ["may reach are none", host("c"), { hosts: [] }],
  ["may reach are local", host("local"), { hosts: ["local"] }],
  ["already at work", delegate("helper"), { delegates: ["helper"] }],
  ["at most 3 levels", delegate("scout"), { above: 3 }],
  ["only live and draft pages", capability("read_page", { ref: "old" })],
  ["no such skill", capability("read_skill", { missing: true })],
  ["no such page", onPages(FAQ, { ...FAQ, path: "/helpdesk" }), HELP],
  ["no such page", onPages({ ...FAQ, path: "/help/../pay" }), HELP],
  ["no such page", onPages({ ...FAQ, type: "memo" }), HELP],
  ["no such page", onPages({ ...FAQ, locale: undefined }), HELP],
  ["path is outside the workspace", onFile({ places: [] }), READS],
  ["path is outside the workspace", onFile({ places: ["/work/link", "/etc/shadow"] }), READS],
  ["names Mastbound's own state", onFile({ state: "inside" }), READS],
  ["holds Mastbound's own state", onFile({ state: "holds" }), WRITES],
  ["holds Mastbound's own state", tool({ files: [file({ state: "holds" })] }), { label: READS.label }],
  ["is a protected file", onFile({ protected: true }), WRITES],
])("example %# is out of scope: %s", (why, call, granted) =>
  expect(decided(call, granted)).toMatchObject({
    codes: ["out_of_scope"],
    reason: expect.stringContaining(why),
  }),
);

test.each([
  [capability("fetch_url", { host: "docs.example" })],
  [host("any.example"), { hosts: ["open_web"] }],
  [tool({ name: "fetch_url" }), { name: "fetch_url" }],
  [tool({ name: "helper" }), { name: "helper", above: 3 }],
  [delegate("scout"), { above: 2 }],
  [onPages(FAQ), HELP],
  [onPages({ path: "/a" })],
  [onFile({ state: "holds", protected: true }), READS],
  [onFile({ places: ["/more/b"] }), { ...WRITES, workspace: ["/work", "/more"] }],
])("example %# is in scope", (call, granted) => expect(decided(call, granted).verdict).toBe("allow"));

test("an address that is not global is reached only by a name that every grant gives", () => {
  const [naming, open] = [{ hosts: ["nas"] }, { hosts: ["open_web"] }];
  expect(namesHost(open, "open_web")).toBe(false);
  expect(mayConnect([open], "nas", [true, true])).toBe(true);
  expect(mayConnect([naming, open], "nas", [true, false])).toBe(false);
  expect(mayConnect([naming], "nas", [false])).toBe(true);
});

test("a folder covers itself and what lies in it", () => {
  expect(["/a", "/a/b", "/ab", "/"].filter((path) => isWithin("/a", path))).toEqual(["/a", "/a/b"]);
  expect([isWithin("/", "/a"), isWithin("/a/", "/a/b")]).toEqual([true, true]);
});

test("a path is compared as the most forgiving file system would", () => {
  expect(folded("/Ｗork/.G\u200bıt. ./a:b\n:$DATA/:c/d.e f/g:")).toBe("/work/.git/a/:c/d.e f/g:");
});
