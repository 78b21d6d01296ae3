import { expect, test } from "vitest";
import { z } from "zod";
import { langChain } from "../doors/drivers/langchain.js";
import { opened } from "./mailer.js";

async function mailer(schema) {
  const { guard } = await opened();
  const label = { name: "mail.send", effects: ["external_side_effect"] };
  const execute = (args) => JSON.stringify(args);
  const driver = langChain(guard, [{ name: "send", label, schema, execute }]);
  return { guard, driver, run: await guard.start({ owner: "ann" }) };
}

test.each([
  ["a default", z.string().default("boss@example.com"), {}, "boss@example.com"],
  ["a transform that settles", z.string().trim(), { to: " boss@example.com " }, "boss@example.com"],
])("a person is asked about what a LangChain tool is run with, after %s", async (_, to, args, sent) => {
  const { guard, driver, run } = await mailer(z.object({ to }));
  const { paused } = await driver.call(run, "send", args);
  const [card] = await guard.waiting("ann");
  expect(JSON.stringify(card)).toContain(JSON.stringify(sent));
  await guard.answer(card, { answer: "once", by: "ann" });
  expect((await driver.resume(run, paused)).text).toContain(JSON.stringify(sent));
});

test("a LangChain tool's transform is not applied twice", async () => {
  const { guard, driver, run } = await mailer(z.object({ to: z.string().transform((to) => `${to}!`) }));
  const { paused } = await driver.call(run, "send", { to: "boss" });
  await guard.answer((await guard.waiting("ann"))[0], { answer: "once", by: "ann" });
  expect((await driver.resume(run, paused)).text).toContain('"boss!"');
});
