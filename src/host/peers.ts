// One chat can reach every gateway that its client has started, whatever their agents and configs. So each gateway,
// and each hooked conversation, leaves a note under its client's process, where the others find it.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ensureHome } from "../config/machine.js";
import type { Project } from "../config/project.js";
import { digestOf } from "../core/base/digest.js";
import { isAlive, type ProcessId } from "../core/base/processes.js";
import type { SessionOwner } from "../core/sessions/sessions.js";

/** A gateway, by the owner of its standing session, or a hooked conversation, by its key. */
export type Peer = { readonly gateway: SessionOwner } | { readonly conversation: string };

/** The other gateways and conversations of the same client process. */
export interface FoundPeers {
  readonly gateways: readonly SessionOwner[];
  readonly conversations: readonly string[];
  /** Whether one of them keeps its marks in another ledger. */
  readonly elsewhere: boolean;
}

/** For a gateway that cannot know its client, as over HTTP. */
export const NO_PEERS: FoundPeers = { gateways: [], conversations: [], elsewhere: false };

type Note = Peer & { readonly ledger: string };

/** Finds the other gateways and hooked conversations of this one's client. */
export class Peers {
  readonly #clients: string;
  readonly #folder: string;
  readonly #own: Note;
  readonly #name: string;

  constructor(home: string, { pid, started = "" }: ProcessId, project: Project, own: Peer) {
    this.#clients = join(home, "clients");
    this.#folder = join(this.#clients, `${pid}-${started}`);
    this.#own = { ...own, ledger: digestOf(project.settings.database ?? "") };
    this.#name = `${digestOf(JSON.stringify(this.#own))}.json`;
  }

  /** Registers this peer until the client exits, since a chat keeps a gateway's results after the gateway has ended. */
  join(): void {
    const file = join(this.#folder, this.#name);
    if (existsSync(file)) return;
    ensureHome(dirname(this.#clients));
    mkdirSync(this.#clients, { recursive: true });
    for (const name of readdirSync(this.#clients)) {
      const [pid, started] = name.split("-");
      if (!isAlive({ pid: Number(pid), started: started || undefined }))
        rmSync(join(this.#clients, name), { recursive: true, force: true });
    }
    mkdirSync(this.#folder, { recursive: true });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify(this.#own));
    renameSync(`${file}.${process.pid}`, file);
  }

  /** Lists the other peers of the same client. */
  find(): FoundPeers {
    const notes = this.#names()
      .filter((name) => name !== this.#name && name.endsWith(".json"))
      .map((name): Note => JSON.parse(readFileSync(join(this.#folder, name), "utf8")));
    const here = notes.filter(({ ledger }) => ledger === this.#own.ledger);
    return {
      gateways: here.flatMap((note) => ("gateway" in note ? note.gateway : [])),
      conversations: here.flatMap((note) => ("conversation" in note ? note.conversation : [])),
      elsewhere: here.length < notes.length,
    };
  }

  /** The names of the client's notes, once this peer's is among them. */
  #names(): string[] {
    try {
      const names = readdirSync(this.#folder);
      if (names.includes(this.#name)) return names;
    } catch {
      // Joining makes the folder, or says why it cannot.
    }
    this.join();
    return readdirSync(this.#folder);
  }
}
