// What the shell needs in order to let one command install packages. It is on every command's path, so it loads little.
import { execFile, fork } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { networkVariables } from "../../config/exposed.js";
import type { Project } from "../../config/project.js";
import type { Registries } from "../../config/registries.js";
import { expand } from "../../config/secrets/secrets.js";
import { sha256 } from "../../core/base/digest.js";
import { messageOf } from "../../core/base/errors.js";
import { type Marks, NO_MARKS } from "../../core/gate/marks.js";
import { PACKAGE_FOLDER } from "../../core/installation.js";
import type { ActOptions } from "../../core/ports.js";
import type { Service, StandIns } from "../../sandbox/confinement/confinement.js";
import { placeInside } from "../../sandbox/confinement/places.js";
import type { BuiltInContext } from "../ports.js";
import { type FromProxy, GIVEN, type Question, type ToProxy } from "./protocol.js";
import { isReviewedVersion } from "./reviewed.js";
import { npmrcFor, variablesFor } from "./settings.js";

const MAIN = join(PACKAGE_FOLDER, "dist/tools/installs/proxy-main.js");

/** The marks of a package, for the session and for the files that it installs: a stranger wrote it. */
const PACKAGE_MARKS: Marks = { untrusted: ["registries"], private: [] };

/** One command that may install packages. */
interface Installer {
  readonly command: string;
  readonly cwd: string;
  readonly workspace: readonly string[];
  readonly context: BuiltInContext;
  readonly submit: ActOptions["submit"];
}

interface RunningProxy {
  readonly accept: (client: Socket) => void;
  /** Kills it, and settles once the gate has answered all that it asked. */
  readonly close: () => Promise<void>;
}

/** Prepares the registry proxy for a command. Returns undefined if the project names no registry. */
export async function installsFor(installer: Installer): Promise<Installs | undefined> {
  const { home, policy } = installer.context;
  const { registries } = policy.project.settings;
  if (registries === undefined) return undefined;
  const npmrc = npmrcFor(registries);
  const folder = join(realpathSync(home), "installs", `settings-${sha256(npmrc).slice(0, 16)}`);
  if (!existsSync(folder)) await writeSettings(folder, npmrc);
  return new Installs(installer, registries, folder);
}

/** Where a project's approved packages are kept. */
export function approvedFolder({ home, file }: Project): string {
  return join(home, "installs", sha256(file).slice(0, 16));
}

/** One command's use of the registries. */
export class Installs {
  /** The settings that its sandbox is given. */
  readonly mount: StandIns["mounts"][number];
  /** Why requests were not served, in our own words. */
  readonly notes = new Set<string>();
  /** The packages that it fetched. */
  readonly read = new Set<string>();
  /** The marks of what it fetched. */
  marks = NO_MARKS;
  /** Whether a person has been asked, and has not said yes. */
  isWithPerson = false;
  readonly #installer: Installer;
  readonly #registries: Registries;
  readonly #folder: string;

  constructor(installer: Installer, registries: Registries, folder: string) {
    this.#installer = installer;
    this.#registries = registries;
    this.#folder = folder;
    const from = join(folder, GIVEN);
    this.mount = { from, at: placeInside(from, "/run/mastbound/registries"), writable: false };
  }

  /** Serves the proxy on the sandbox's loopback. Its process starts with the first connection. */
  readonly service: Service = (server, origin) => {
    let proxy: RunningProxy | undefined;
    // Nothing may be read here, since each connection is handed on whole.
    Object.assign(server, { pauseOnConnect: true }).on("connection", (client) => {
      proxy ??= this.#start();
      proxy.accept(client.on("error", () => {}));
    });
    return {
      env: variablesFor(this.#registries, { origin, folder: this.mount.at }, this.#installer),
      close: () => proxy?.close(),
    };
  };

  #start(): RunningProxy {
    const { command, workspace, context } = this.#installer;
    const child = fork(MAIN, {
      execArgv: process.allowedNodeEnvironmentFlags.has("--use-system-ca") ? ["--use-system-ca"] : [],
      env: networkVariables(workspace),
      cwd: "/",
      stdio: "ignore",
      serialization: "advanced",
    });
    const ended = new Promise((resolve) => child.once("close", resolve).on("error", resolve));
    const send = (message: ToProxy) => child.send(message, () => {});
    const answers = new Set<Promise<unknown>>();
    child.on("message", (message: FromProxy) => {
      if (message.op === "served") return this.read.add(message.name);
      if (message.op === "note") return this.notes.add(message.note);
      const answer = this.#answer(message)
        .catch(() => "Mastbound could not check and record it")
        .then((whyNot) => send({ op: "answer", id: message.id, whyNot }))
        .finally(() => answers.delete(answer));
      return answers.add(answer);
    });
    const [registries, settings, approved] = [
      this.#registries,
      this.#folder,
      approvedFolder(context.policy.project),
    ];
    send({
      op: "start",
      setup: { command, workspace, registries, settings, approved, authorizations: this.#authorizations() },
    });
    return {
      accept: (client) =>
        child.send({ op: "accept" } satisfies ToProxy, client, (error) => error && client.destroy()),
      async close() {
        child.kill("SIGKILL");
        await ended;
        await Promise.all(answers);
      },
    };
  }

  #authorizations(): Map<string, string> {
    const { variables } = this.#installer.context.policy.project;
    const headers = new Map<string, string>();
    for (const { url, authorization } of Object.values(this.#registries).flat()) {
      try {
        if (authorization) headers.set(url, expand(authorization, variables, new URL(url).host));
      } catch (error) {
        this.notes.add(`${messageOf(error)}. A person can run \`mastbound registries import\``);
      }
    }
    return headers;
  }

  async #answer(question: Question): Promise<string | undefined> {
    const { context, workspace } = this.#installer;
    if (question.op === "trust")
      return (await isReviewedVersion(context.fileMarks, workspace, question.version))
        ? undefined
        : "it is marked";
    const whyNot = await this.#submit(question.packages);
    if (whyNot !== undefined) this.notes.add(whyNot);
    return whyNot;
  }

  /** Has the gate decide and record that the command fetches packages, as a call of its own. */
  async #submit(packages: readonly string[]): Promise<string | undefined> {
    const { command, cwd, submit } = this.#installer;
    if (submit === undefined) return "nobody can be asked about packages here";
    const all = Object.values(this.#registries).flat();
    const stopped = await submit(
      {
        command,
        cwd,
        registries: [...new Set(all.map(({ url }) => new URL(url).host))],
        ...(packages.length > 0 && { packages }),
      },
      {
        facts: { inherited: PACKAGE_MARKS, newPackages: packages.length > 0 },
        act: async () => "the packages may be fetched",
      },
    );
    if (stopped === undefined) {
      this.marks = PACKAGE_MARKS;
      return undefined;
    }
    this.isWithPerson = true;
    if (stopped.approval === undefined) return stopped.reason;
    return `${stopped.reason}. Tell the person that it is waiting: \`mastbound approvals approve ${stopped.approval}\`. Once they have approved, send the same command again`;
  }
}

/** Writes the folder whole, or leaves it to another command that has just done so. */
async function writeSettings(folder: string, npmrc: string): Promise<void> {
  mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(`${folder}.`);
  mkdirSync(join(draft, GIVEN));
  writeFileSync(join(draft, GIVEN, "npmrc"), npmrc);
  try {
    await promisify(execFile)(process.execPath, [MAIN, draft], { env: {}, cwd: "/" });
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (!existsSync(folder)) throw error;
  }
}
