import { expect, test } from "vitest";
import { guarded, SETTINGS } from "../support/guarded.js";

const RUNS = { effects: ["execute_code", "write_workspace"], result: "system", private: false };

/** The answers on the card for a call to a local server's tool that runs code, once a stranger has been read. */
async function scopesFor(args, more = {}) {
  const integrations = { ...SETTINGS.integrations, files: { ...SETTINGS.integrations.files, ...more } };
  const { call, card } = await guarded({
    settings: { integrations, labels: { ...SETTINGS.labels, "files.write": RUNS } },
  });
  await call("web.news");
  return (await card(await call("files.write", args))).scopes;
}

test("a yes to a command that a local server runs unconfined covers that one call", async () => {
  expect(await scopesFor({ command: "npm test" })).toEqual(["once"]);
  expect(await scopesFor({ command: "npm test" }, { confine: true })).toContain("similar");
  expect(await scopesFor({ page: "a" })).toEqual(["once"]);
});
