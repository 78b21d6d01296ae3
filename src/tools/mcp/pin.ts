import { ProtocolError } from "@modelcontextprotocol/client";
import type { Integration, Launch } from "../../config/integration.js";
import { DEFINITION_KINDS, type Pin } from "../../config/lock.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Secrets } from "../../core/chain/redaction.js";
import { Connection, type ConnectOptions } from "./connection.js";
import { listDefinitions } from "./definitions.js";
import { fullCause, signInFix } from "./failures.js";
import { secretsNow } from "./oauth/secrecy.js";
import type { StartSite } from "./start/inputs.js";
import { startAsApproved, startAsFound } from "./start/start.js";

/** Long enough for `npx` to fetch a server for the first time. */
const FIRST_START = 120_000;

/**
 * Starts a server, reads all of its definitions and stops it. It is for a person to approve what comes back.
 * With `approved`, it starts only the code that is pinned there; without, whatever it finds.
 */
export async function fetchPin(
  integration: Integration,
  site: StartSite & { readonly secrets: Secrets },
  approved?: Pick<Pin, "code">,
): Promise<Pin> {
  const { secrets } = site;
  const written = integration.launch;
  if (written instanceof MastboundError) throw written;
  const start = approved
    ? startAsApproved(integration.name, written, site, approved.code)
    : startAsFound(written, site);
  const launch = start.launch();
  // Nearly every stdio server speaks the older protocol, and some exit on the newer one's first request.
  const eras: ConnectOptions["era"][] = launch.kind === "http" ? ["auto"] : ["legacy", "modern"];
  for (let era = eras.shift(); ; era = eras.shift()) {
    const connection = new Connection({ launch, era: era ?? "auto", timeout: FIRST_START });
    try {
      await connection.open();
      eras.length = 0;
      const pin: Pin = { source: integration.source, era: connection.era };
      for (const kind of DEFINITION_KINDS) {
        const definitions = await listDefinitions(connection, kind, secretsNow(launch, secrets));
        if (definitions) pin[kind] = definitions;
      }
      // Taken afterwards, since a first start may install or build what later ones load.
      const isPinned = launch.kind === "stdio" && launch.enclosure === undefined;
      return isPinned ? { ...pin, code: startAsFound(written, site).code } : pin;
    } catch (cause) {
      if (cause instanceof ProtocolError && eras.length > 0) continue;
      const message = `${integration.name} did not start: ${fullCause(cause, connection.stderr, secretsNow(launch, secrets))}`;
      const fix = signInFix(cause, integration.name, launch) ?? startFix(launch);
      throw new MastboundError("integration_down", message, `${fix}.`);
    } finally {
      await connection.close();
    }
  }
}

function startFix(launch: Launch): string {
  return launch.kind === "stdio" && launch.enclosure
    ? "Check its command. With `confine: true` it sees only its code, its `files` and, if it is local, the `workspace`"
    : "Check its command or URL, and its secrets";
}
