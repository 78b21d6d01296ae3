import type { Command } from "commander";
import { stringify } from "yaml";
import { toolNamesIn } from "../../config/lock.js";
import { loadProject, type Project } from "../../config/project.js";
import { own } from "../../core/gate/json.js";
import { pinOf } from "../../core/resolve/tools.js";
import { localAdministration } from "../../host/administration.js";
import { integrationStatuses } from "../../host/integration-status.js";
import { withLedger } from "../../host/ledger.js";
import type { Diff } from "../../platform/diff.js";
import { GROUPS, guessFor, labelFor } from "../../setup/guesses.js";
import {
  approveIntegration,
  codeDiffs,
  integrationNamed,
  logInTo,
  logOutOf,
  type Review,
  reviewCode,
  reviewIntegration,
  reviewText,
} from "../../tools/mcp/integrations.js";
import { clientDocument } from "../../tools/mcp/oauth/login.js";
import {
  answerNo,
  type CommonOptions,
  configOf,
  portNumber,
  type ReasonOption,
  subcommand,
  thisMachine,
  withReason,
} from "../options.js";
import { printAs, printLines, table } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

/** Adds `integrations`. */
export function register(program: Command): void {
  const integrations = program
    .command("integrations")
    .description("see, approve and sign in to the MCP servers behind the gate");

  subcommand(integrations, "list", "list the integrations and what is pinned; it starts none").action(
    async (options: CommonOptions) => {
      const project = loadProject(configOf(options), thisMachine());
      const listed = await withLedger(thisMachine(), project.file, (ledger) =>
        integrationStatuses(ledger, project),
      );
      const rows = listed.map(({ name, host = "unknown", approved, refused, tools, unlabelled, source }) => {
        const status = refused.length > 0 ? "changed" : approved ? "approved" : "not approved";
        return [name, host, status, tools.length, unlabelled.length, source];
      });
      const head = ["NAME", "HOST", "STATUS", "TOOLS", "UNLABELLED", "SOURCE"];
      printAs(options.json, listed, () =>
        rows.length === 0 ? ["There are no integrations."] : table(head, rows),
      );
    },
  );

  withReason(
    subcommand(
      integrations,
      "approve <name>",
      "show how a server's code in the workspace and its definitions differ from the lock file, and pin them",
    ),
  )
    .option("--yes", "pin without asking")
    .action(async (name: string, options: CommonOptions & ReasonOption & { yes?: boolean }) => {
      const project = loadProject(configOf(options), thisMachine());
      const integration = integrationNamed(project, name);
      const agrees = async (lines: readonly string[], question: string) => {
        printLines(lines, options.json ? process.stderr : process.stdout);
        if (options.yes) return true;
        requireTerminal("approving an integration", "Run it in a terminal, or add --yes.");
        return confirm(question);
      };
      const { code, changes } = reviewCode(project, integration);
      const question = `To list its tools, ${name} will run with these, outside the sandbox. Start it?`;
      if (changes.length > 0 && !options.yes && !(await agrees(diffLines(codeDiffs(changes)), question)))
        return answerNo();
      const review = await reviewIntegration(project, integration, code);
      if (review.differs) {
        if (!(await agrees(reviewLines(project, review), `Pin these definitions of ${name}?`)))
          return answerNo();
        const write = () => approveIntegration(project, review);
        await withLedger(
          thisMachine(),
          project.file,
          (ledger) => localAdministration(ledger, thisMachine(), project).pin(review, write, options.reason),
          "create",
        );
      }
      const tools = toolNamesIn(review.pin).map((tool) => `${name}.${tool}`);
      const unlabelled = tools.filter((tool) => !project.labels.has(tool));
      const { omitted = [] } = review.pin;
      printAs(
        options.json,
        { name, changed: review.differs, changes: review.changes, code: changes, tools, unlabelled, omitted },
        () => [
          review.differs
            ? `Pinned ${name}. An agent can use the tools that its declaration names.`
            : `${name} is as it was pinned.`,
          ...guessLines(project, review),
          // A review that was shown has named them.
          ...(review.differs ? [] : omitted.map((why) => `warning: ${why}`)),
        ],
      );
    });

  subcommand(integrations, "login <name>", "sign in to a remote integration with OAuth")
    .option("--scope <scopes>", "what to ask for, with spaces between (default: what the server asks)")
    .option(
      "--client-id <id>",
      "a client that you registered, with any secret in MASTBOUND_CLIENT_SECRET, or the address of a metadata document",
    )
    .option("--port <number>", "the port of the redirect, http://127.0.0.1:PORT/callback", portNumber)
    .action(
      async (name: string, options: CommonOptions & { scope?: string; clientId?: string; port?: number }) => {
        const { scope, clientId, port } = options;
        const machine = thisMachine();
        const project = loadProject(configOf(options), machine);
        const client_secret = machine.env.MASTBOUND_CLIENT_SECRET || undefined;
        const renews = await logInTo(project, name, {
          scope,
          port,
          client: clientId === undefined ? undefined : { client_id: clientId, client_secret },
          show: (url, added) =>
            printLines(
              [
                ...(added
                  ? [`This also asks for what ${name} has wanted since the last sign-in: ${added}`]
                  : []),
                `To sign in to ${name}, open this in a browser on this machine:`,
                url,
              ],
              process.stderr,
            ),
        });
        const approved = pinOf(project, integrationNamed(project, name)) !== undefined;
        printAs(options.json, { name, renews, approved }, () => [
          `Signed in to ${name}.`,
          ...(renews ? [] : ["Its provider gave no refresh token, so sign in again when this one expires."]),
          ...(approved ? [] : [`Next, run \`mastbound integrations approve ${name}\`.`]),
        ]);
      },
    );

  subcommand(
    integrations,
    "client-document <name> <address>",
    "print the client ID metadata document to publish at an https address",
  )
    .option("--port <number>", "the port of the redirect, for a provider that wants it exact", portNumber)
    .action((name: string, address: string, options: CommonOptions & { port?: number }) => {
      const integration = integrationNamed(loadProject(configOf(options), thisMachine()), name);
      printAs(true, clientDocument(integration, address, options.port), () => []);
    });

  subcommand(integrations, "logout <name>", "forget the sign-in to a remote integration").action(
    async (name: string, options: CommonOptions) => {
      const machine = thisMachine();
      const removed = await logOutOf(machine, loadProject(configOf(options), machine), name);
      printAs(options.json, { name, removed }, () => [
        removed
          ? `Forgot the sign-in to ${name}. Its provider has not been told.`
          : `There is no sign-in to ${name}.`,
      ]);
      if (!removed) answerNo();
    },
  );
}

/** A guessed label for each tool that is new since the last pin, and has none. */
function guessLines({ lock, labels, file }: Project, { integration, pin }: Review): string[] {
  const before = own(lock, integration.name);
  const known = before ? toolNamesIn(before) : [];
  const lines = toolNamesIn(pin).flatMap((short) => {
    const tool = `${integration.name}.${short}`;
    if (known.includes(short) || labels.has(tool)) return [];
    const guess = guessFor(integration, pin, short);
    const entry = stringify({ [tool]: labelFor(guess) }, { collectionStyle: "flow", lineWidth: 0 });
    return `  ${entry.trim().slice(1, -1).trim()} # seems to ${GROUPS[guess.group].does}`;
  });
  const heading = `With no label, these count as having every effect. Check each guess, and put it under \`labels:\` in ${file}:`;
  return lines.length > 0 ? [heading, ...lines] : [];
}

function reviewLines(project: Project, review: Review): string[] {
  const { source, diffs } = reviewText(project, review);
  return [source, ...diffLines(diffs)];
}

function diffLines(diffs: readonly Diff[]): string[] {
  return diffs.flatMap(({ title, lines }) => ["", title, ...lines]);
}
