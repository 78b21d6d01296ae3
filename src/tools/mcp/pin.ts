import { ProtocolError } from "@modelcontextprotocol/client";
import type { Integration, Launch } from "../../config/integration.js";
import { DEFINITION_KINDS, type Pin } from "../../config/lock.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Secrets } from "../../core/chain/redaction.js";
import { Connection, type ConnectOptions } from "./connection.js";
import { listDefinitions } from "./definitions.js";
import { fixFor, fullCause, needsSignIn, SignInNeeded, statusOf } from "./failures.js";
import { secretsNow } from "./oauth/secrecy.js";
import type { DigestCache, StartSite } from "./start/inputs.js";
import { lockFor } from "./start/server-lock.js";
import { startAsApproved, startAsFound, UnapprovedCode } from "./start/start.js";

/** Long enough for `npx` to fetch a server for the first time. */
const FIRST_START = 120_000;

/** One way to speak to a server. */
type Dialect = Pick<ConnectOptions, "era" | "transport">;

/** What to try, in order. Nearly every stdio server speaks the older protocol, and some exit on the newer one's first request. */
const DIALECTS: Readonly<Record<Launch["kind"], readonly Dialect[]>> = {
  stdio: [{ era: "legacy" }, { era: "modern" }],
  http: [{ era: "auto" }, { era: "legacy", transport: "sse" }],
};

/** The statuses with which, by the specification, an SSE server turns down a Streamable HTTP request. */
const MAY_BE_SSE = [400, 404, 405];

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
  const digests: DigestCache = new Map();
  const check = approved && (() => startAsApproved(integration.name, written, site, approved.code, digests));
  const start = check?.() ?? startAsFound(written, site);
  const launch = start.launch();
  let failure: MastboundError | undefined;
  for (const dialect of DIALECTS[launch.kind]) {
    const lock = check && lockFor(integration.name, site, start, check);
    const connection = new Connection({ launch, lock, ...dialect, timeout: FIRST_START });
    let opened = false;
    try {
      await connection.open();
      opened = true;
      const { transport } = dialect;
      const pin: Pin = {
        source: integration.source,
        era: connection.era,
        ...(transport && { transport }),
        ...(await definitionsOf(connection, () => secretsNow(launch, secrets))),
      };
      // Taken afterwards, since a first start may install or build what later ones load.
      const isPinned = launch.kind === "stdio" && launch.enclosure === undefined;
      return isPinned ? { ...pin, code: startAsFound(written, site).code } : pin;
    } catch (cause) {
      if (cause instanceof UnapprovedCode) throw cause;
      const { name } = integration;
      const message = `${name} did not start: ${fullCause(cause, connection.stderr, secretsNow(launch, secrets))}`;
      if (needsSignIn(cause, launch)) throw new SignInNeeded(message, name);
      const fix = fixFor(cause, name, launch);
      // A server that does not speak SSE either is best described by its first answer.
      if (opened || fix !== undefined || dialect.transport === undefined)
        failure = new MastboundError("integration_down", message, `${fix ?? startFix(launch)}.`);
      const misunderstood =
        launch.kind === "http" ? MAY_BE_SSE.includes(statusOf(cause) ?? 0) : cause instanceof ProtocolError;
      if (opened || !misunderstood) break;
    } finally {
      await connection.close();
    }
  }
  throw failure;
}

async function definitionsOf(connection: Connection, secrets: () => Secrets): Promise<Partial<Pin>> {
  const lists: Partial<Pin> = {};
  const omitted: string[] = [];
  for (const kind of DEFINITION_KINDS) {
    const listed = await listDefinitions(connection, kind, secrets());
    if (listed.definitions) lists[kind] = listed.definitions;
    omitted.push(...listed.omitted);
  }
  return omitted.length > 0 ? { ...lists, omitted } : lists;
}

function startFix(launch: Launch): string {
  return launch.kind === "stdio" && launch.enclosure
    ? "Check its command. With `confine: true` it sees only its code, its `files` and, if it is local, the `workspace`"
    : "Check its command or URL, and its secrets";
}
