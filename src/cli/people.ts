import { type Command, Option } from "commander";
import { withLedger } from "../app/ledger.js";
import { removePerson } from "../app/people.js";
import { MastboundError } from "../base/errors.js";
import { ROLES, type Role } from "../gate/narrow.js";
import type { Ledger } from "../ledger/ledger.js";
import { Directory } from "../people/directory.js";
import { type CommonOptions, subcommand, thisMachine } from "./options.js";
import { printAs, table } from "./output.js";

type Options = CommonOptions & { readonly role?: Role; readonly email?: string };

/** Adds `people`. */
export function register(program: Command): void {
  const people = program.command("people").description("say who may use the server, and in which role");
  const described = (name: string, description: string) =>
    subcommand(people, name, description)
      .addOption(
        new Option("--role <role>", "what their runs may do; a new person is a viewer").choices(ROLES),
      )
      .option("--email <address>", "the address by which OpenID Connect signs them in");

  subcommand(people, "list", "list the people").action((options: Options) =>
    open(options, async (directory) => {
      printAs(options.json, await directory.all(), (all) =>
        table(
          ["NAME", "ROLE", "EMAIL", "ID"],
          all.map(({ id, name, role, email, held }) => [
            name,
            held ? `${role} (held)` : role,
            email ?? "-",
            id,
          ]),
        ),
      );
    }),
  );

  described("add <name>", "add a person").action((name: string, options: Options) =>
    open(options, async (directory) => {
      const known = await directory.find(name);
      if (known)
        throw new MastboundError(
          "bad_input",
          `${known.name} is already there`,
          "Change them with `mastbound people set`.",
        );
      await save(directory, name, options.role ?? "viewer", options);
    }),
  );

  described("set <name>", "change a person's role or address").action((name: string, options: Options) =>
    open(options, async (directory) => {
      const known = await directory.named(name);
      await save(directory, name, options.role ?? known.role, options);
    }),
  );

  subcommand(
    people,
    "remove <name>",
    "remove a person, revoke their tokens and sign-ins, and end their runs",
  ).action((name: string, options: Options) =>
    open(options, async (directory, ledger) => {
      const { name: removed } = await removePerson(ledger, directory, name, Date.now());
      printAs(options.json, { removed }, () => [`Removed ${removed}.`]);
    }),
  );
}

async function save(directory: Directory, name: string, role: Role, { email, json }: Options): Promise<void> {
  printAs(json, await directory.save({ name, role, email }, Date.now()), (saved) => [
    `${saved.name} has the role ${role}.`,
  ]);
}

function open(
  { config }: Options,
  work: (directory: Directory, ledger: Ledger) => Promise<void>,
): Promise<void> {
  const machine = thisMachine();
  return withLedger(machine, config, (ledger) => work(new Directory(ledger.people, machine.user), ledger));
}
