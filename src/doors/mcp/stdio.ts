import type { Readable, Writable } from "node:stream";
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Machine } from "../../config/machine.js";
import { playbookProblems } from "../../config/playbooks.js";
import { followPolicy, type Policy } from "../../config/policy.js";
import { labelProblems, problemsOf } from "../../config/problems.js";
import { messageOf } from "../../core/base/errors.js";
import { clientProcess } from "../../core/base/processes.js";
import { ownerOf } from "../../core/sessions/sessions.js";
import { commandSuffixOf } from "../../host/asking.js";
import { Peers } from "../../host/peers.js";
import { cardUrl, serverUrl } from "../../host/server-address.js";
import type { Listing } from "../../replies/listing.js";
import { LineTransport } from "../../tools/mcp/lines.js";
import type { GuardedConnection } from "./connection.js";
import { Gateway } from "./gateway.js";

const EDIT_POLL = 1000;

/** What one stdio gateway serves, and where. */
export interface StdioGateway {
  readonly machine: Machine;
  readonly config: string;
  readonly agent: string;
  readonly input: Readable;
  readonly output: Writable;
  /** For the operator. */
  readonly log: (line: string) => void;
  readonly signal: AbortSignal;
}

/** Serves one client until it hangs up or the signal fires, and then stops every server. */
export async function serveGateway({
  machine,
  config,
  agent,
  input,
  output,
  log,
  signal,
}: StdioGateway): Promise<void> {
  const policy = followPolicy(config, agent, machine);
  const { project, agent: declared } = policy();
  for (const { message, hint } of [
    ...problemsOf(project, declared),
    ...labelProblems(project),
    ...playbookProblems(project),
  ])
    log(`${message}. ${hint}`);

  const owner = ownerOf(policy(), machine.user);
  const peers = new Peers(machine.home, clientProcess(), project, { gateway: owner });
  try {
    // Before any call, since a chat that is resumed holds what this gateway said earlier.
    peers.join();
  } catch (error) {
    // Each call tries again, and is refused with the reason.
    log(messageOf(error));
  }

  const commandSuffix = commandSuffixOf(project);
  const cardOf = (approval: string) => {
    const url = serverUrl(machine, project);
    return url && cardUrl(url, approval);
  };
  let loading: Promise<GuardedConnection> | undefined;
  const connection = () => {
    loading ??= import("./connection.js").then(
      ({ GuardedConnection }) => new GuardedConnection(machine, policy, peers, log),
    );
    return loading;
  };
  const guard = async () => (await connection()).guard();
  const warm = async (current: Policy, listing: Listing) => {
    const { toolbox } = await connection();
    const wanted = [...current.project.integrations.values()].filter(({ name }) =>
      listing.integrations.has(name),
    );
    await Promise.all(wanted.map((integration) => toolbox.warm(current.project, integration)));
  };
  const gateway = new Gateway({
    policy,
    guard: async (sent) => (await connection()).guardFor(sent),
    directions: { commandSuffix, cardOf },
    onFailure: (error) => log(messageOf(error)),
    onListed: (current, listing) => setImmediate(() => void warm(current, listing)),
  });

  const transport = new LineTransport(input, output, "client");
  transport.onoverlimit = ({ error, id }) => {
    const message = `Mastbound refused this message: ${error.message}. ${error.hint}`;
    const refuse = () =>
      transport.send({ jsonrpc: "2.0", id, error: { code: ProtocolErrorCode.InvalidRequest, message } });
    guard()
      .then((opened) => opened.fail(error))
      .finally(refuse)
      .catch(() => {});
  };
  const served = serveStdio(() => gateway.newServer(), { transport });
  const edits = setInterval(() => gateway.refresh(), EDIT_POLL);
  await new Promise((resolve) => {
    input.on("close", resolve).on("end", resolve);
    output.on("error", resolve);
    signal.addEventListener("abort", resolve);
  });
  clearInterval(edits);
  await served.close();
  await (await loading)?.close();
}
