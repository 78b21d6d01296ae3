import { setTimeout as sleep } from "node:timers/promises";
import { isGood } from "../../../auth/credentials.js";
import { digestOf } from "../../../core/base/digest.js";
import { messageOf } from "../../../core/base/errors.js";
import type { Principal } from "../../../core/gate/state.js";
import type { Protection } from "../../../core/ledger.js";
import type { Service } from "../../../host/service.js";
import { visibleTo } from "../api/run-list.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { waitingFor } from "./approvals.js";

const POLL = 400;
const WATCHED_RUNS = 20;
/** The refresh interval for data that no poll covers, such as a config file or an old run. */
const HEARTBEAT = 10_000;

/** One event of the stream. It tells a page to fetch its data again. */
export interface Pulse extends Pick<Principal, "id" | "name" | "role"> {
  readonly waiting: number;
  /** The pauses and flags that cover this person, or anyone for an admin. Left out if there are none. */
  readonly restraints?: readonly Pick<Protection, "kind" | "name" | "until" | "owner" | "owner_name">[];
}

/** Live updates. They come from the ledger, since other processes write it too. */
export function changeRoutes(site: Site): Route[] {
  return [
    route({
      method: "GET",
      path: "/api/console/changes",
      summary: "A line of JSON whenever something that this person sees has changed",
      access: { who: "person" },
      handle: async ({ actor, request }) => {
        const stop = new AbortController();
        const lines = pulses(site, actor().credential.id, [site.stopping, request.signal, stop.signal]);
        const body = new ReadableStream<string>({
          async pull(stream) {
            const { value } = await lines.next();
            if (stop.signal.aborted) return;
            if (value) stream.enqueue(`${JSON.stringify(value)}\n`);
            else stream.close();
          },
          cancel: () => stop.abort(),
        });
        return new Response(body.pipeThrough(new TextEncoderStream()), {
          headers: {
            "content-type": "application/x-ndjson",
            "cache-control": "no-store",
            "x-accel-buffering": "no",
          },
        });
      },
    }),
  ];
}

async function* pulses(
  site: Site,
  credential: string,
  ends: readonly AbortSignal[],
): AsyncGenerator<Pulse, undefined> {
  const { service } = site;
  let told = { state: "", at: 0 };
  try {
    for (; !ends.some(({ aborted }) => aborted); await sleep(POLL)) {
      const person = await holderOf(site, credential);
      if (person === undefined) return;
      const waiting = await waitingFor(service, person);
      const runs = await service.ledger.runPage(visibleTo(service, person), WATCHED_RUNS);
      const restraints = await restraintsFor(service, person);
      const state = digestOf([person.role, waiting, restraints, runs.map(({ head }) => head)]);
      if (state === told.state && Date.now() - told.at < HEARTBEAT) continue;
      told = { state, at: Date.now() };
      yield { id: person.id, name: person.name, role: person.role, waiting: waiting.length, restraints };
    }
  } catch (error) {
    if (!site.stopping.aborted) service.log(messageOf(error));
  }
}

async function restraintsFor(service: Service, person: Principal): Promise<Pulse["restraints"]> {
  const { project, owner } = visibleTo(service, person);
  const { protections } = service.ledger;
  const held = await (owner === undefined
    ? protections.inForce(project, Date.now())
    : protections.covering(project, owner, Date.now()));
  const shown = held
    .filter(({ kind }) => kind !== "tripwire")
    .map(({ kind, name, until, owner, owner_name }) => ({ kind, name, until, owner, owner_name }));
  return shown.length > 0 ? shown : undefined;
}

async function holderOf({ service, credentials }: Site, id: string): Promise<Principal | undefined> {
  const credential = await service.ledger.people.credential("id", id);
  return credential && isGood(credential, Date.now()) ? credentials.principalOf(credential) : undefined;
}
