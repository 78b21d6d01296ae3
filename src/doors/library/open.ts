import { resolve } from "node:path";
import { z } from "zod";
import { complaint } from "../../config/explain.js";
import { type Machine, machineOf } from "../../config/machine.js";
import { MastboundError } from "../../core/base/errors.js";
import { CONFIG_NAME } from "../../core/installation.js";
import { permitWriter } from "../../host/approvals.js";
import { ledgerOf } from "../../host/ledger.js";
import { sendHere } from "../../host/message-sender.js";
import { Oversight } from "../../host/oversight.js";
import { cardUrl, serverUrl } from "../../host/server-address.js";
import { Service } from "../../host/service.js";
import { openLedgerInMemory } from "../../store/ledger.js";
import type { Guard, GuardOptions } from "./api.js";
import { given } from "./given.js";
import { LibraryGuard } from "./guard.js";
import { type PolicySource, policyInCode, policyInFiles } from "./policy.js";

const callback = z
  .custom(
    (value) => typeof value === "function",
    complaint("is not a function", "Give one, or leave it out."),
  )
  .optional();

// Strict, since a misspelt `store` would write to the disk, and a misspelt `onAsk` would tell nobody.
const optionsSchema = z.strictObject(
  {
    agent: z.unknown(),
    config: z.unknown().optional(),
    store: z
      .custom(
        (store) => store === "memory" || z.strictObject({ home: z.string().min(1) }).safeParse(store).success,
        complaint(
          "is not a store",
          'Write "memory" or { home: FOLDER }. PostgreSQL is `database` in the config.',
        ),
      )
      .optional(),
    onAsk: callback,
    log: callback,
  },
  { error: complaint("is not understood", "The options are agent, config, store, onAsk and log.") },
);

/** Wires the library's door to one agent's policy and ledger. */
export async function openLibrary(options: GuardOptions, env: Machine["env"]): Promise<Guard> {
  given(optionsSchema, options, "openGuard");
  const { store, onAsk, log = (line) => console.error(`mastbound: ${line}`) } = options;
  const machine = { ...machineOf(env), ...(typeof store === "object" && { home: resolve(store.home) }) };
  const { agent, project, policy, declare } = sourceOf(options, machine);
  const ledger = await (store === "memory" ? openLedgerInMemory() : ledgerOf(machine, project, sendHere));
  if (store === "memory") ledger.watchedBy(new Oversight(ledger, machine, project, sendHere));
  // The door announces each ask itself, since it waits for the host to have heard of it.
  const service = new Service({
    machine,
    config: project.file,
    ledger,
    log,
    onAsk() {},
    follow: () => policy,
    inMemory: store === "memory",
  });
  const linkTo = (approval: string) => {
    // A server on this machine cannot see a ledger that is in our memory.
    const url = (store !== "memory" || project.settings.server.url) && serverUrl(machine, project);
    return url ? cardUrl(url, approval) : undefined;
  };
  return new LibraryGuard({
    ledger,
    policy,
    declare,
    linkTo,
    onAsk,
    log,
    guardFor: (caller) => service.guardFor(agent, caller),
    writePermit: permitWriter(machine),
    clock: Date.now,
    close: () => service.close(),
  });
}

function sourceOf({ agent, config }: GuardOptions, machine: Machine): PolicySource {
  if (typeof agent === "string" && typeof config !== "object")
    return policyInFiles(config ?? CONFIG_NAME, agent, machine);
  if (typeof agent === "object" && typeof config !== "string")
    return policyInCode(agent, config ?? {}, process.cwd(), machine);
  const hint = "Give an agent's name with a config file's path, or both as plain objects.";
  throw new MastboundError("bad_input", "openGuard: `agent` is missing, or does not go with `config`", hint);
}
