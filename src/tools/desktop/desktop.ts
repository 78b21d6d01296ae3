import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { digestOf } from "../../core/base/digest.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Prepared } from "../../core/ports.js";
import type { BuiltInContext } from "../ports.js";
import { secretFault } from "../secret-fault.js";
import { Cell } from "./cell.js";
import { backendOf, missingFor } from "./host.js";
import { cellInUse } from "./lock.js";
import type { Backend } from "./monitor.js";
import { Outline, type Target } from "./outline.js";

const WATCH = 250;
const STALE = "that reference is stale: call desktop_read, and use one from its outline";

/** What is done to an element. */
export type ElementAction =
  | { readonly op: "press" }
  | { readonly op: "type"; readonly text: string }
  | { readonly op: "key"; readonly key: string };

/** A cell, and the one run that may use it. */
interface Lease {
  readonly cell: Cell;
  readonly session: string;
  readonly run: string;
  /** Changes with each act, and with it every reference. */
  salt: string;
  /** The last that the model was given. */
  outline?: Outline;
}

/** The desktop operations. A run's first read restores its cell, which is destroyed when the run is over. */
export class Desktop {
  readonly #isOver: (run: string) => Promise<boolean>;
  #lease?: Lease;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(isOver: (run: string) => Promise<boolean>) {
    // A cell whose run cannot be looked up, as when the ledger has been closed, does not live on.
    this.#isOver = (run) => isOver(run).catch(() => true);
  }

  /** Prepares a `desktop_read` call. */
  async prepareRead({ policy, session, home }: BuiltInContext): Promise<Prepared> {
    const backend = backendOf(policy.project);
    const lacking = backend === undefined || missingFor(backend).length > 0;
    const fault = "cells do not work on this host yet: a person can see why with `mastbound cell status`";
    return {
      facts: {},
      fault: lacking ? fault : undefined,
      act: ({ run }) =>
        this.#inTurn(async () => {
          if (backend === undefined) throw new MastboundError("bad_config", fault, "Run that.");
          const held = await this.#held();
          if (held?.run === run) return show(held);
          if (held) throw cellInUse();
          return `A fresh cell was restored.\n${await show(await this.#restore(home, backend, session, run))}`;
        }),
    };
  }

  /** `desktop_press`, `desktop_type` and `desktop_key`. The guest is asked nothing until the gate has allowed it. */
  async prepareAct(
    { ref, ...act }: ElementAction & { readonly ref: string },
    { policy, session }: BuiltInContext,
  ): Promise<Prepared> {
    const held = await this.#held();
    const target = held?.session === session ? held.outline?.target(ref) : undefined;
    if (held === undefined || target === undefined)
      return { facts: {}, fault: STALE, act: () => Promise.reject(stale()) };
    const { role, name, states, description, text = "" } = target;
    return {
      facts: { element: { role, name, editable: states.includes("editable") } },
      documents: [
        { identity: description, version: ref, digest: digestOf([description, text.toWellFormed()]) },
      ],
      fault: act.op === "type" ? secretFault(act.text, policy.project.secrets) : undefined,
      act: ({ run }) =>
        this.#inTurn(async () => {
          // Another call may have come between the decision and this turn.
          if (held.run !== run || held.outline?.target(ref) === undefined) throw stale();
          return perform(held, target, act);
        }),
    };
  }

  async #restore(home: string, backend: Backend, session: string, run: string): Promise<Lease> {
    const lease = { cell: await Cell.restore(home, backend), session, run, salt: randomUUID() };
    this.#lease = lease;
    void this.#watch(lease);
    return lease;
  }

  /** Polls the ledger until the lease's run has ended, since any process may end it. */
  async #watch(lease: Lease): Promise<void> {
    while ((await this.#held()) === lease) await sleep(WATCH);
  }

  /** The lease, unless its cell or its run has ended: then the cell is destroyed. */
  async #held(): Promise<Lease | undefined> {
    const lease = this.#lease;
    if (lease === undefined || !(lease.cell.ended || (await this.#isOver(lease.run)))) return lease;
    await lease.cell.destroy();
    if (this.#lease === lease) this.#lease = undefined;
    return undefined;
  }

  #inTurn(work: () => Promise<string>): Promise<string> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => undefined);
    return done;
  }
}

async function show(lease: Lease): Promise<string> {
  lease.outline = new Outline(await lease.cell.read(), lease.salt);
  return lease.outline.text;
}

async function perform(lease: Lease, target: Target, act: ElementAction): Promise<string> {
  lease.outline = undefined;
  lease.salt = randomUUID();
  // An app changes by itself too, and a person may have taken minutes to answer.
  if (!new Outline(await lease.cell.read(), lease.salt).stillShows(target)) throw stale();
  const done = await lease.cell.act({ ...act, id: target.id });
  return `${done ? "Done." : "The app did not take that."} Earlier references are stale.\n${await show(lease)}`;
}

function stale(): MastboundError {
  return new MastboundError("bad_input", STALE, "Read the screen again.");
}
