import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { backUpLedger } from "../../src/audit/backups/copying.js";
import { identitiesOf } from "../../src/auth/people.js";
import { openLedger } from "../../src/store/ledger.js";
import { onBothDatabases } from "../support/databases.js";
import { guarded, SETTINGS } from "../support/guarded.js";

/** A ledger with two people, their secrets and an approved call, and an empty state folder to restore it to. */
async function beforeTheBackup(url) {
  const world = await guarded({
    url,
    settings: { database: url },
    declaration: { ask_first: ["mail.send"] },
  });
  const { directory, credentials } = identitiesOf(world.ledger, world.machine, world.config);
  const now = Date.now();
  const token = async (person, name) =>
    (
      await credentials.delegate(
        "token",
        person,
        { name, agents: ["helper"], autonomy: "propose" },
        3_600_000,
        now,
      )
    ).secret;
  await directory.save({ name: "bob", role: "admin", email: "bob@acme.example" }, now);
  await directory.save({ name: "ann", role: "editor" }, now);
  const secrets = {
    bob: await token("bob", "laptop"),
    leaked: await token("operator", "leaked"),
    ann: await token("ann", "nightly"),
    browser: (await credentials.redeem(await credentials.link("ann", now), now)).secret,
  };
  const held = await world.call("mail.send");
  await world.answer(held);
  const home = join(world.root, "restored");
  mkdirSync(home, { mode: 0o700 });
  copyFileSync(join(world.home, "signing-key.pem"), join(home, "signing-key.pem"));
  const opened = async (place) => {
    const ledger = await openLedger({ home, ...place });
    onTestFinished(() => ledger.close());
    const restored = identitiesOf(ledger, world.machine, world.config).credentials;
    const good = async () => {
      const bearers = await Promise.all(
        Object.values(secrets).map((one) => restored.bearerOf(one, Date.now())),
      );
      return Object.keys(secrets).filter((_, at) => bearers[at]);
    };
    return { ledger, good, link: (name) => restored.link(name, Date.now()) };
  };
  return { world, file: join(world.root, "backup.db"), home, opened, approval: held.approval };
}

onBothDatabases((newUrl) => {
  test("a restore names every person and token, and lets none in until an admin has confirmed them", async () => {
    const { world, file, home, opened, approval } = await beforeTheBackup(await newUrl());
    // With no hold in it, as 0.1.0 wrote one.
    await backUpLedger({ home: world.home, url: world.policy().project.settings.database }, file);
    const url = await newUrl();
    world.write("mastbound.yaml", { ...SETTINGS, database: url });
    world.env.MASTBOUND_HOME = home;
    const { stdout } = await world.cli(["db", "copy", "--from", file]);
    for (const named of ["bob (admin)", "ann (editor)", "token laptop", "token leaked", "db confirm"])
      expect(stdout).toContain(named);
    const { ledger, good, link } = await opened({ url });
    expect(await good()).toEqual([]);
    await expect(link("bob")).rejects.toThrow(/on hold/);
    expect((await ledger.approval(approval)).status).toBe("void");

    expect((await world.cli(["doctor"])).stdout).toMatch(/on hold since a restore.*ann, bob, the token/);

    await world.cli(["people", "remove", "bob"]);
    await world.cli(["tokens", "revoke", "leaked"]);
    const confirmed = JSON.parse((await world.cli(["db", "confirm", "--json"])).stdout);
    expect(confirmed).toMatchObject({ people: [{ name: "ann" }], credentials: [{ name: "nightly" }] });
    expect(await good()).toEqual(["ann"]);
    expect((await world.cli(["doctor"])).stdout).not.toContain("on hold");
  });

  test("a backup that is put into a state folder by hand lets nobody in either", async () => {
    const { world, home, opened } = await beforeTheBackup(await newUrl());
    expect((await world.cli(["db", "backup", join(home, "ledger.db")])).code).toBe(0);
    const { ledger, good } = await opened({});
    expect(await good()).toEqual([]);
    expect((await ledger.people.all()).map(({ held }) => held)).toEqual([true, true]);
    expect((await world.ledger.people.held(Date.now())).credentials).toEqual([]);
  });
});
