import { type Command, Option } from "commander";
import { Directory } from "../../auth/directory.js";
import { MastboundError } from "../../core/base/errors.js";
import { ROLES, type Role } from "../../core/gate/state.js";
import type { Administration } from "../../host/administration.js";
import { localAdministration } from "../../host/administration.js";
import { type IfMissing, withLedger } from "../../host/ledger.js";
import { type CommonOptions, type ReasonOption, subcommand, thisMachine, withReason } from "../options.js";
import { printAs, table } from "../output.js";

type Options = CommonOptions & ReasonOption & { readonly role?: Role; readonly email?: string };

/** Adds `people`. */
export function register(program: Command): void {
  const people = program.command("people").description("say who may use the server, and in which role");
  const described = (name: string, description: string) =>
    withReason(subcommand(people, name, description))
      .addOption(
        new Option("--role <role>", "what their runs may do; a new person is a viewer").choices(ROLES),
      )
      .option("--email <address>", "the address by which OpenID Connect signs them in; empty for none");

  subcommand(people, "list", "list the people").action((options: Options) =>
    open(
      options,
      async (directory) => {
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
      },
      "empty",
    ),
  );

  described("add <name>", "add a person").action((name: string, options: Options) =>
    open(options, async (directory, administration) => {
      const known = await directory.find(name);
      if (known)
        throw new MastboundError(
          "bad_input",
          `${known.name} is already there`,
          "Change them with `mastbound people set`.",
        );
      await save(administration, name, options.role ?? "viewer", options);
    }),
  );

  described("set <name>", "change a person's role or address").action((name: string, options: Options) =>
    open(options, async (directory, administration) => {
      const known = await directory.named(name);
      await save(administration, name, options.role ?? known.role, options);
    }),
  );

  withReason(
    subcommand(
      people,
      "remove <name>",
      "remove a person, revoke their tokens and sign-ins, and end their runs",
    ),
  ).action((name: string, options: Options) =>
    open(options, async (_, administration) => {
      const { name: removed } = await administration.removePerson(name, options.reason);
      printAs(options.json, { removed }, () => [`Removed ${removed}.`]);
    }),
  );
}

async function save(
  administration: Administration,
  name: string,
  role: Role,
  { email, json, reason }: Options,
): Promise<void> {
  printAs(
    json,
    await administration.savePerson({ name, role, email: email === "" ? null : email }, reason),
    (saved) => [`${saved.name} has the role ${role}.`],
  );
}

function open(
  { config }: Options,
  work: (directory: Directory, administration: Administration) => Promise<void>,
  ifMissing: IfMissing = "create",
): Promise<void> {
  const machine = thisMachine();
  return withLedger(
    machine,
    config,
    (ledger) => work(new Directory(ledger.people, machine.user), localAdministration(ledger, machine)),
    ifMissing,
  );
}
