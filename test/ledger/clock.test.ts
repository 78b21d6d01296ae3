import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { afterReading, believed, CLOCK_TRIAL } from "../../src/core/gate/clock.js";
import { DATABASES, onDatabase } from "../support/databases.js";
import { guarded, MINUTE } from "../support/guarded.js";
import { CHECKOUT } from "../support/project.js";

const DAY = 24 * 60 * MINUTE;
const YEAR = 365 * DAY;

test.for([
  ["keeps time", [[DAY, DAY]], 0],
  ["is a second off", [[DAY + 1000, DAY]], 0],
  ["jumps ahead", [[YEAR, 0]], YEAR],
  [
    "jumps ahead and back",
    [
      [YEAR, 0],
      [-YEAR, 0],
    ],
    0,
  ],
  ["jumps back", [[-YEAR, 0]], 0],
  ["jumps after a long silence", [[YEAR + CLOCK_TRIAL, CLOCK_TRIAL]], YEAR],
  [
    "keeps to a jump for the whole trial",
    [
      [YEAR, 0],
      [CLOCK_TRIAL, CLOCK_TRIAL],
    ],
    0,
  ],
  [
    "jumps again as the trial ends",
    [
      [DAY, 0],
      [YEAR + CLOCK_TRIAL, CLOCK_TRIAL],
    ],
    YEAR,
  ],
  ["is ahead after a restart", [[YEAR, undefined]], YEAR],
])("the lead of a clock that %s", ([, steps, lead]) => {
  let state = believed({ time: 50 * YEAR, uptime: DAY });
  for (const [passed, ran] of steps)
    ({ state } = afterReading(
      state,
      { time: state.time + passed, uptime: state.uptime + (ran ?? 9 * YEAR) },
      ran !== undefined,
    ));
  expect(state.lead).toBe(lead);
});

describe.for(DATABASES)("a clock that jumps, on %s", (database) => {
  const { it, newDatabase } = onDatabase(database);

  /** A project whose command line sees a clock that is `ahead` by so much. */
  async function world() {
    const url = await newDatabase();
    const declaration = { capabilities: ["remember"], memory: { retention: "30d" } };
    const made = await guarded({ url, settings: { database: url }, declaration });
    const CLOCK_FILE = join(made.root, "clock");
    const env = {
      ...made.env,
      CLOCK_FILE,
      NODE_OPTIONS: `--import ${join(CHECKOUT, "test/fixtures/stand-in-machine.js")}`,
    };
    const at = async (ahead, ...args) => {
      writeFileSync(CLOCK_FILE, String(ahead));
      const { stdout, stderr } = await made.cli([...args, "--json"], { env });
      return stdout ? JSON.parse(stdout) : stderr;
    };
    return { ...made, at };
  }

  it("deletes no memory and prunes no run, until a person vouches for it", async () => {
    const { call, at } = await world();
    await call("remember", { text: "Ann likes tea" });
    const prune = ["audit", "prune", "--older-than", "90d", "--yes"];
    expect(await at(YEAR, "memory", "list")).toEqual([]);
    expect(await at(YEAR, ...prune)).toMatchObject({ runs: 0 });
    expect(await at(0, "memory", "list")).toMatchObject([{ text: "Ann likes tea" }]);
    expect(await at(YEAR, ...prune, "--trust-clock")).toMatchObject({ runs: 1 });
  });

  it("revives no approval when it goes back", async () => {
    const { call, at, answer, ledger, acts } = await world();
    await call("mail.read");
    const mail = (to) => call("mail.send", { to, body: "Hi" });
    const [pending, approved] = [await mail("a@evil.example"), await mail("b@evil.example")];
    await answer(approved);
    // The run outlasts the approvals, as a host's does.
    await ledger.inSession((await ledger.approval(pending.approval)).session, (open) =>
      open.changeSession({ standing: null }),
    );
    expect(await at(11 * MINUTE, "approvals", "list")).toEqual([]);
    expect(await at(0, "approvals", "list")).toEqual([]);
    expect(await at(0, "approvals", "deny", pending.approval)).toContain("has expired");
    expect((await mail("b@evil.example")).codes).toContain("exfiltration");
    expect(acts).toHaveLength(1);
  });

  it("leaves an approval just the time that it had when the clock is set back unseen", async () => {
    const { call, at, ledger } = await world();
    await call("mail.read");
    const { approval, expires_at } = await call("mail.send", { to: "a@evil.example", body: "Hi" });
    expect(await at(-DAY, "approvals", "list")).toHaveLength(1);
    expect((await ledger.approval(approval)).expires_at - expires_at).toBeCloseTo(-DAY, -4);
  });
});
