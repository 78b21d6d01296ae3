import { setMaxListeners } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Machine } from "../../config/machine.js";
import type { CurrentPolicy } from "../../config/policy.js";
import { messageOf } from "../../core/base/errors.js";
import type { Waiting } from "../../core/call/admission.js";
import { noticeOf } from "../../host/asking.js";
import { notifyDesktop, openOnDesktop } from "../../oversight/notifications/desktop.js";
import type { Ledger } from "../../store/ledger.js";
import type { RunningServer } from "../http/serve.js";

/** Long enough for a browser to start. */
const FILE_LIFE = 60_000;
/** The longest that a timer can wait. */
const LONGEST_WAIT = 2 ** 31 - 1;

/** A stdio gateway's desktop notifications. A click on one opens its card, signed in. */
export class Notices {
  readonly #machine: Machine;
  readonly #policy: CurrentPolicy;
  readonly #log: (line: string) => void;
  readonly #stop = new AbortController();
  #server?: Promise<RunningServer>;

  constructor(machine: Machine, policy: CurrentPolicy, log: (line: string) => void) {
    this.#machine = machine;
    this.#policy = policy;
    this.#log = log;
    setMaxListeners(0, this.#stop.signal);
  }

  /** Tells the person of a call that waits. It never fails. */
  async tell(waiting: Waiting, ledger: Ledger): Promise<void> {
    try {
      const policy = this.#policy();
      if (!policy.project.settings.approvals.notify) return;
      const wait = this.#lasting(waiting.expires_at - Date.now());
      const clicked = await notifyDesktop(...noticeOf(policy, waiting), wait.signal);
      wait.abort();
      if (clicked) await this.#openCard(waiting.approval, ledger);
    } catch (error) {
      this.#log(`a notification failed: ${messageOf(error)}`);
    }
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await (await this.#server?.catch(() => undefined))?.close();
  }

  /** Opens a card in the browser. The link is passed in a private file, since every user can read a command line. */
  async #openCard(approval: string, ledger: Ledger): Promise<void> {
    const { project } = this.#policy();
    const { cardUrl, serverUrl, signInUrl } = await import("../../host/server-address.js");
    const { identitiesOf } = await import("../../auth/people.js");
    const { credentials } = identitiesOf(ledger, this.#machine, project.file);
    const url = serverUrl(this.#machine, project) ?? (await this.#ownServer(project.file)).url;
    const link = signInUrl(cardUrl(url, approval), await credentials.link(this.#machine.user, Date.now()));
    if (this.#stop.signal.aborted) return;
    const folder = mkdtempSync(join(this.#machine.home, "opening-"));
    this.#lasting(FILE_LIFE).signal.onabort = () => rmSync(folder, { recursive: true, force: true });
    const file = join(folder, "card.html");
    writeFileSync(
      file,
      `<!doctype html><title>Mastbound</title><meta http-equiv="refresh" content="0;url=${link}">`,
      { mode: 0o600 },
    );
    openOnDesktop(file, project.workspace, (error) =>
      this.#log(`the card could not be opened: ${error.message}`),
    );
  }

  /** The server is loaded only now, so that the gateway starts without it. */
  #ownServer(config: string): Promise<RunningServer> {
    this.#server ??= import("../http/serve.js")
      .then(({ startServer }) =>
        startServer({ machine: this.#machine, config, address: "127.0.0.1", port: 0, log: this.#log }),
      )
      .catch((error) => {
        this.#server = undefined;
        throw error;
      });
    return this.#server;
  }

  /** Aborts after this long, or when the gateway stops. */
  #lasting(time: number): AbortController {
    const life = new AbortController();
    const timer = setTimeout(() => life.abort(), Math.min(time, LONGEST_WAIT)).unref();
    life.signal.addEventListener("abort", () => clearTimeout(timer));
    this.#stop.signal.addEventListener("abort", () => life.abort(), { signal: life.signal });
    return life;
  }
}
