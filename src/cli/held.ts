// What a restore has put on hold, and the command that ends the hold.

import type { Command } from "commander";
import { summaryOf } from "../auth/credentials.js";
import { Directory } from "../auth/directory.js";
import type { Machine } from "../config/machine.js";
import { localAdministration } from "../host/administration.js";
import { withLedger } from "../host/ledger.js";
import type { Ledger } from "../store/ledger.js";
import { type CommonOptions, subcommand, thisMachine } from "./options.js";
import { printAs, section } from "./output.js";

type Held = Awaited<ReturnType<typeof heldIn>>;

/** The people and credentials that are on hold, in every project. */
export async function heldIn({ people }: Ledger, { user }: Machine, now: number) {
  const { credentials } = await people.held(now);
  return {
    people: (await new Directory(people, user).all()).filter(({ held }) => held),
    credentials: credentials.map((one) => ({ ...summaryOf(one, now), kind: one.kind, project: one.project })),
  };
}

/** The lines that a restore prints about the people and credentials on hold. */
export function restoredLines(held: Held): string[] {
  if (isEmpty(held)) return [];
  return [
    "These people and credentials are on hold, since some may have been removed or revoked after the backup:",
    ...heldLines(held),
    "Remove or revoke those again, and check each role. Then `mastbound db confirm` lets the rest back in.",
  ];
}

/** Adds `db confirm`. */
export function registerConfirm(db: Command): void {
  subcommand(db, "confirm", "after a restore, let the people and tokens that are on hold back in").action(
    (options: CommonOptions) => {
      const machine = thisMachine();
      return withLedger(
        machine,
        options.config,
        async (ledger) => {
          const held = await heldIn(ledger, machine, Date.now());
          await localAdministration(ledger, machine).release();
          printAs(options.json, held, () =>
            isEmpty(held) ? ["Nothing is on hold."] : ["These are no longer on hold:", ...heldLines(held)],
          );
        },
        "fail",
      );
    },
  );
}

function isEmpty({ people, credentials }: Held): boolean {
  return people.length + credentials.length === 0;
}

function heldLines({ people, credentials }: Held): string[] {
  return [
    ...section(
      "People",
      people.map(({ name, role }) => `${name} (${role})`),
    ),
    ...section(
      "Tokens",
      credentials.map(
        ({ kind, name, id, person, project }) => `the ${kind} ${name} (${id}) of ${person}, in ${project}`,
      ),
    ),
  ];
}
