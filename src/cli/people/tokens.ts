import { type Command, Option } from "commander";
import { findSubject } from "../../analysis/commands/subjects.js";
import { could } from "../../analysis/could.js";
import { isGood, summaryOf } from "../../auth/credentials.js";
import { checkScope, delegationSchema } from "../../auth/scope.js";
import { inlineSource, parseWith } from "../../config/source.js";
import { MastboundError } from "../../core/base/errors.js";
import { AUTONOMIES } from "../../core/gate/grant.js";
import { localAdministration } from "../../host/administration.js";
import { couldLines } from "../agent/ask.js";
import {
  answerNo,
  type CommonOptions,
  configOf,
  type ReasonOption,
  subcommand,
  thisMachine,
  withReason,
} from "../options.js";
import { printAs, table, timeOf } from "../output.js";
import { withIdentities } from "./identities.js";

type Kind = "token" | "connection";

interface Wanted extends CommonOptions {
  readonly agent: string[];
  readonly as?: string;
  readonly autonomy: string;
  readonly tool?: string[];
  readonly typed?: boolean;
  readonly expires: string;
}

/** Adds `tokens` and `apps`. */
export function register(program: Command): void {
  const tokens = program.command("tokens").description("give your own programs a way in to the server");
  const apps = program.command("apps").description("let an outside app act as one agent, over MCP");
  addCommands(tokens, "token", "create");
  addCommands(apps, "connection", "connect");

  subcommand(
    apps,
    "could <connection> <op> [page]",
    "say if a connected app could use a capability, tool:NAME or host:NAME; exit 1 if not",
  ).action((name: string, op: string, page: string | undefined, options: CommonOptions) =>
    withIdentities(thisMachine(), configOf(options), async ({ credentials }, project) => {
      const connection = await credentials.named("connection", name, Date.now());
      const starter = isGood(connection, Date.now()) ? await credentials.principalOf(connection) : undefined;
      if (starter === undefined)
        throw new MastboundError(
          "not_found",
          `${name} has been revoked or has expired, or its agent was replaced`,
          "Connect it again.",
        );
      const answer = could(
        findSubject(connection.scope?.agents[0] ?? "", { config: project.file }, thisMachine()),
        { op, page },
        starter,
      );
      printAs(options.json, answer, () => couldLines(answer, page));
      if (!answer.could) answerNo();
    }),
  );
}

function addCommands(group: Command, kind: Kind, verb: string): void {
  const more = (value: string, given: string[] = []) => [...given, value];

  subcommand(group, "list", `list the ${kind}s`).action((options: CommonOptions) =>
    withIdentities(thisMachine(), configOf(options), async ({ credentials }) => {
      const listed = await credentials.summaries(kind, Date.now());
      const rows = listed.map(
        ({ id, name = "", person, agents = [], autonomy = "", status, expires_at, used_at }) => [
          id,
          name,
          person,
          agents.join(", "),
          autonomy,
          status,
          timeOf(expires_at),
          used_at ? timeOf(used_at) : "-",
        ],
      );
      printAs(options.json, listed, () =>
        rows.length === 0
          ? [`There are no ${kind}s.`]
          : table(["ID", "NAME", "PERSON", "AGENTS", "AUTONOMY", "STATUS", "EXPIRES", "LAST USED"], rows),
      );
    }),
  );

  const create = subcommand(group, `${verb} <name>`, `make a ${kind}, and print its secret this once`)
    .requiredOption(
      "--agent <name>",
      `the agent that it may act as${kind === "token" ? "; repeat for more" : ""}`,
      more,
    )
    .option("--as <person>", "whose it is (default: yours)")
    .addOption(
      new Option("--autonomy <level>", "how far it may go, within the declaration")
        .choices(AUTONOMIES)
        .default("propose"),
    )
    .option("--tool <name>", "only this tool or capability; repeat for more", more)
    .option("--expires <duration>", "how long it lasts", "30d")
    .action((name: string, options: Wanted) => issue(kind, name, options));
  if (kind === "token")
    create.option(
      "--typed",
      "promise that user and system messages at the model door hold only what you wrote or typed",
    );

  withReason(
    subcommand(group, "revoke <name>", `revoke a ${kind}, by its id or name, from its next request`),
  ).action((name: string, options: CommonOptions & ReasonOption) =>
    withIdentities(
      thisMachine(),
      configOf(options),
      async ({ credentials }, project, ledger) => {
        const credential = await credentials.named(kind, name, Date.now());
        await localAdministration(ledger, thisMachine(), project).revoke(credential.id, options.reason);
        printAs(options.json, { revoked: credential.id }, () => [`Revoked ${credential.id}.`]);
      },
      "fail",
    ),
  );
}

function issue(kind: Kind, name: string, options: Wanted): Promise<void> {
  const machine = thisMachine();
  const { agent: agents, autonomy, tool: tools, typed } = options;
  const wanted = parseWith(
    delegationSchema,
    inlineSource({ name, agents, autonomy, tools, typed, expires: options.expires }, `the ${kind}`),
  );
  return withIdentities(
    machine,
    configOf(options),
    async (_, project, ledger) => {
      checkScope(project, wanted);
      const { expires, ...scope } = wanted;
      const { credential, secret } = await localAdministration(ledger, machine, project).delegate(
        kind,
        options.as ?? machine.user,
        scope,
        expires,
      );
      printAs(
        options.json,
        { ...summaryOf(credential, Date.now()), secret },
        ({ id, person, expires_at }) => [
          `${name} (${id}) acts for ${person} as ${agents.join(" or ")}, with the autonomy ${autonomy}, until ${timeOf(expires_at)}.`,
          `Send this as \`Authorization: Bearer …\` to ${kind === "token" ? "/api/v1, /guard/v1 or /mcp" : "/mcp"} of \`mastbound serve\`. It is not shown again.`,
          secret,
        ],
      );
    },
    "create",
  );
}
