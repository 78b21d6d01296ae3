import { type Command, InvalidArgumentError, Option } from "commander";
import { loadProject } from "../../config/project.js";
import { type ServerOptions, startServer } from "../../doors/http/serve.js";
import { localAdministration } from "../../host/administration.js";
import { serverUrl, signInUrl, USUAL_PORT } from "../../host/server-address.js";
import { lossy } from "../../platform/backlog.js";
import { lengthOfTime } from "../duration.js";
import { type CommonOptions, configOf, portNumber, subcommand, thisMachine } from "../options.js";
import { printAs, printLines } from "../output.js";
import { withIdentities } from "../people/identities.js";
import { interrupted, requireTerminal } from "../terminal.js";

const USUAL_GRACE = 20_000;
const LONGEST_GRACE = 60 * 60_000;

interface ServeOptions extends CommonOptions {
  readonly port: number;
  readonly listen: string;
  readonly grace?: number;
  readonly log: "text" | "json";
}

/** Adds `serve` and `console`. */
export function register(program: Command): void {
  subcommand(program, "serve", "serve the console, the HTTP API and MCP over HTTP")
    .option("--port <port>", "the port; 0 takes any that is free", portNumber, USUAL_PORT)
    .option("--listen <address>", "the address; any but loopback needs server.url", "127.0.0.1")
    .option("--grace <duration>", "how long calls under way may go on when it stops (default: 20s)", graceOf)
    .addOption(
      new Option("--log <format>", "json also logs each call and request")
        .choices(["text", "json"])
        .default("text"),
    )
    .action(async (options: ServeOptions) => {
      const stopped = interrupted();
      const { listen: address, port, grace = USUAL_GRACE } = options;
      const server = await serve(options, { address, port, grace }, options.log);
      printAs(options.json, { url: server.url }, ({ url }) => [
        `Serving at ${url}`,
        `MCP is at ${url}/mcp, and the API is described at ${url}/api/v1/openapi.json`,
        "Run `mastbound console` for a link that signs you in.",
      ]);
      await stopped;
      await server.close();
    });

  subcommand(program, "console", "print a one-time link to the console, and start it if none runs")
    .option("--as <person>", "a link for another person")
    .action(async (options: CommonOptions & { as?: string }) => {
      // Whoever has the link can approve calls.
      requireTerminal("signing in");
      const machine = thisMachine();
      const running = serverUrl(machine, loadProject(configOf(options), machine));
      const secret = await withIdentities(
        machine,
        configOf(options),
        (_, project, ledger) =>
          localAdministration(ledger, machine, project).link(options.as ?? machine.user),
        "create",
      );
      const own = running === undefined ? await serve(options, { address: "127.0.0.1", port: 0 }) : undefined;
      printAs(options.json, { link: signInUrl(`${running ?? own?.url}/`, secret) }, ({ link }) => [
        `Open this within 10 minutes. It works once.${own ? " Ctrl-C stops the console." : ""}`,
        link,
      ]);
      if (own) await interrupted().then(own.close);
    });
}

function graceOf(text: string): number {
  const length = lengthOfTime(text);
  if (length > LONGEST_GRACE) throw new InvalidArgumentError("Give at most 1h.");
  return length;
}

async function serve(
  options: CommonOptions,
  how: Pick<ServerOptions, "address" | "port" | "grace">,
  format: ServeOptions["log"] = "text",
) {
  const stderr = lossy(process.stderr, (lines) =>
    logging.log(`${lines} lines were left out of this log, since it was not being read`),
  );
  const logging: Pick<ServerOptions, "log" | "sink"> =
    format === "json"
      ? (await import("../../audit/telemetry/json-log.js")).jsonLog(stderr)
      : { log: (line) => printLines([`mastbound: ${line}`], stderr) };
  return startServer({ machine: thisMachine(), config: configOf(options), ...logging, ...how });
}
