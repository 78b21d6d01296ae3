// Wires the watchdog, the playbooks and the outbox to an open ledger.
import { spawn } from "node:child_process";
import { join } from "node:path";
import type { Machine } from "../config/machine.js";
import { loadPlaybook, type PlaybookName, SHIPPED } from "../config/playbooks.js";
import { type CurrentPolicy, followPolicy } from "../config/policy.js";
import { loadProject, type Project } from "../config/project.js";
import { settingsSchema } from "../config/settings.js";
import { MastboundError, messageOf } from "../core/base/errors.js";
import { IN_CODE, PACKAGE_FOLDER } from "../core/installation.js";
import { channelTo } from "../oversight/notifications/channels.js";
import type { Briefing } from "../oversight/shield/briefing.js";
import { review } from "../oversight/shield/watchdog.js";
import type { Ledger } from "../store/ledger.js";
import type { OversightStores, WatchedEvent, Watcher } from "../store/shield/watching.js";

const POLL = 5000;

/** Sends a project's due messages, or arranges for them to be sent. */
export type MessageSender = (ledger: Ledger, project: Project, machine: Machine) => Promise<void>;

/** Sends due messages from a detached process, so that a short-lived one, such as a hook, can exit at once. */
export const sendAside: MessageSender = async (_, { file }, { env, home }) => {
  const words = [join(PACKAGE_FOLDER, "dist/cli/main.js"), "notifications", "send", "--config", file];
  const options = { env: { ...env, MASTBOUND_HOME: home }, detached: true, windowsHide: true };
  spawn(process.execPath, words, { ...options, stdio: "ignore" })
    .on("error", () => {})
    .unref();
};

/** Watches every transaction of one ledger, and looks at the outbox for as long as that is open. */
export class Oversight implements Watcher {
  readonly #ledger: Ledger;
  readonly #machine: Machine;
  readonly #opened: Project | undefined;
  readonly #sender: MessageSender;
  readonly #policies = new Map<string, CurrentPolicy>();
  readonly #rounds = new Set<Promise<unknown>>();
  readonly #timer?: NodeJS.Timeout;

  constructor(ledger: Ledger, machine: Machine, opened: Project | undefined, sender: MessageSender) {
    this.#ledger = ledger;
    this.#machine = machine;
    this.#opened = opened;
    this.#sender = sender;
    if (opened === undefined || opened.file === IN_CODE) return;
    this.#timer = setInterval(() => this.committed(opened.file), POLL).unref();
    const { contacts, smtp } = opened.settings.notifications;
    if (smtp || Object.keys(contacts).length > 0) this.committed(opened.file);
  }

  review(stores: OversightStores, project: string, event: WatchedEvent): Promise<void> {
    return review(stores, event, (agent) => this.#briefing(project, agent));
  }

  committed(project: string): void {
    // A message stays in the outbox whatever goes wrong here, and `notifications list` shows it.
    const round = this.#dispatch(project)
      .catch(() => {})
      .finally(() => this.#rounds.delete(round));
    this.#rounds.add(round);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#rounds);
  }

  async #dispatch(file: string): Promise<void> {
    const awaited = await this.#ledger.oversight.outbox.awaited(file, Date.now());
    if (awaited.length === 0) return;
    const project = loadProject(file, this.#machine);
    if (awaited.some((recipient) => !(channelTo(project, recipient) instanceof MastboundError)))
      await this.#sender(this.#ledger, project, this.#machine);
  }

  /**
   * Reads what the shield needs from the files. It tolerates errors, so that a mistake cannot undo a denial
   * or its pause.
   */
  #briefing(file: string, agent: string): Briefing {
    const troubles: string[] = [];
    const readable = <T>(load: () => T): T | undefined => {
      try {
        return load();
      } catch (error) {
        troubles.push(`a file could not be used, so the defaults were used: ${messageOf(error)}`);
        return undefined;
      }
    };
    const policy = file === IN_CODE ? undefined : readable(this.#policyOf(file, agent));
    const project = policy?.project ?? (this.#opened?.file === file ? this.#opened : undefined);
    const playbook = (name: PlaybookName) => {
      const written = project && file !== IN_CODE ? readable(() => loadPlaybook(project, name)) : undefined;
      return { ...(written ?? SHIPPED[name]), troubles };
    };
    const settings = project?.settings ?? settingsSchema.parse({});
    return { project: file, agent, settings, declared: policy?.agent, playbook };
  }

  #policyOf(file: string, agent: string): CurrentPolicy {
    const key = JSON.stringify([file, agent]);
    const policy = this.#policies.get(key) ?? followPolicy(file, agent, this.#machine);
    this.#policies.set(key, policy);
    return policy;
  }
}
