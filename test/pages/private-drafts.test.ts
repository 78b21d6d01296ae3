import { expect, test } from "vitest";
import { site, textOf } from "../support/site.js";

/** Ann has drafted one page before she read her mail, and one after. */
async function drafted() {
  const world = await site(
    { "site/pay.md": "Pay bands\n" },
    { permits: [{ tools: ["write_page"], args: "any" }] },
  );
  const as = (name, role = "editor") => world.seat({ starter: { name, role, via: "connection" } }).call;
  const ann = as("ann");
  await ann("write_page", { page: "plain", body: "Salary talks are in May" });
  await ann("mail.read");
  await ann("write_page", { page: "pay", body: "The salary is 900k" });
  return { ...world, as, ann };
}

test.each([
  ["read_page", { page: "pay" }],
  ["list_pages", {}],
  ["search_pages", { query: "salary" }],
  ["similar_pages", { page: "plain" }],
  ["similar_pages", { page: "pay" }],
])(
  "%s %j shows a private draft to its writer and to admins, and to others is as without it",
  async (op, args) => {
    const { as, ann, ledger, config } = await drafted();
    const seen = async (call) => {
      const reply = await call(op, { ...args, ref: "draft" });
      return reply.kind === "done" ? textOf(reply) : reply.reason;
    };
    const [hers, admins, others] = [await seen(ann), await seen(as("ada", "admin")), await seen(as("bob"))];
    expect(await seen(as("vic", "viewer"))).toBe(others);
    expect(hers).toBe(admins);
    expect(hers).not.toBe(others);
    const draft = await ledger.drafts.latest(config, "/pay");
    await ledger.drafts.add(config, { ...draft, version: 2, step: "discarded" });
    expect(await seen(as("bob"))).toBe(others);
  },
);

test("another editor's agent can neither overwrite nor publish it, so no card shows it", async () => {
  const { as, ledger, config, time } = await drafted();
  const bob = as("bob");
  expect((await bob("write_page", { page: "pay", body: "Mine" })).reason).toMatch(/another person's draft/);
  expect((await bob("publish", { page: "pay" })).kind).toBe("refused");
  expect(await ledger.waiting(time.now)).toEqual([]);
  expect((await ledger.drafts.latest(config, "/pay")).version).toBe(1);
});
