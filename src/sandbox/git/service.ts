// Mastbound's side of the shim: what it mounts, and how it answers.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { MastboundError } from "../../core/base/errors.js";
import { inFolder, withFile } from "../../core/base/held.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import { type RawPath, rawOf, textOf } from "../../core/base/raw-paths.js";
import { classOf } from "../../core/gate/protected.js";
import { PACKAGE_FOLDER, SYSTEM_PATH } from "../../core/installation.js";
import { configText } from "../../core/resolve/git-settings.js";
import type { StandIns } from "../confinement/confinement.js";
import { type Content, contentAt } from "../workspace/approved.js";
import { isIn, surroundingsOf } from "../workspace/protection.js";
import type { Survey } from "../workspace/survey.js";
import {
  GIVEN,
  type GitReply,
  type GitRequest,
  NotTakenBack,
  REAL_GIT,
  type Setup,
  WORK,
} from "./protocol.js";
import { shimScript } from "./script.js";
import { OWN, SHARED, Transaction, takeBackAll } from "./transactions.js";

/** A scratch folder for Git LFS, which writes even when it only compares, and cannot write in the real `.git`. */
const LFS_SCRATCH = { key: "lfs.storage", value: "/tmp/git-lfs" };

const POLL = 100;
const NAME = /^[\da-z]{1,32}$/;

/** What the shim's requests need of the command that they come from. */
export interface GitHost {
  /** Handles the settings files that the command has created so far. Returns whether it may continue. */
  readonly settle: () => Promise<boolean>;
  /** Writes these settings if a person has said yes to just that. Otherwise it asks, and stops the command unless they do. */
  readonly change: (
    changes: readonly (readonly [RawPath, Content])[],
    command: string,
  ) => Promise<"written" | "approved" | "stopped">;
  /** Notified of each `.git` that is written. */
  readonly wrote: (git: string) => void;
}

/** Puts the shim in git's place, if the workspace has a repository. `sandbox` is the sandbox's own folder. */
export function serveGit(
  { repositories, protection }: Survey,
  sandbox: string,
  host: GitHost,
): StandIns | undefined {
  const found = SYSTEM_PATH.map((folder) => join(folder, "git")).find((path) => fs.existsSync(path));
  const hasOwnGit = (top: string) =>
    fs.lstatSync(join(top, ".git/HEAD"), { throwIfNoEntry: false })?.isFile();
  const tops = [...repositories.keys()].filter(
    (top) => fs.lstatSync(join(top, ".git")).isDirectory() && hasOwnGit(top),
  );
  const [settings] = repositories.values();
  if (found === undefined || settings === undefined) return undefined;
  const [git, given, shared] = [fs.realpathSync(found), join(sandbox, "git-given"), join(sandbox, SHARED)];
  for (const folder of [given, shared, join(sandbox, OWN)]) fs.mkdirSync(folder);
  const { writable, named, configs } = protection;
  const setup: Setup = { writable, named, configs, repositories: tops, bin: dirname(found) };
  fs.writeFileSync(join(given, "setup.json"), JSON.stringify(setup));
  fs.writeFileSync(join(given, "git"), shimScript(writable.map(textOf)), { mode: 0o700 });
  // A name in the workspace could be made a link to anywhere, so only the sandbox may follow it.
  const ignored = isIn(writable)(rawOf(settings.ignored)) ? settings.ignored : `${GIVEN}/ignore`;
  if (ignored !== settings.ignored && fs.existsSync(settings.ignored))
    fs.writeFileSync(join(given, "ignore"), fs.readFileSync(settings.ignored));
  fs.writeFileSync(
    join(shared, "config"),
    configText([...settings.carried, { key: "core.excludesFile", value: ignored }, LFS_SCRATCH]),
  );

  const isOrdinary = (path: RawPath) => classOf(textOf(path), surroundingsOf(protection)) === "ordinary";
  const answer = async (request: GitRequest): Promise<GitReply> => {
    if (request.op === "remove") {
      const inside = request.folders.filter(
        (folder) => isIn(writable)(dirname(folder)) && isOrdinary(folder),
      );
      for (const folder of inside) inFolder(dirname(folder), (at) => fs.rmdirSync(at(basename(folder))));
      return { kind: "done" };
    }
    const transaction = new Transaction(sandbox, request.transaction);
    if (request.op === "end") return end(transaction, request, host);
    if (request.op === "drop") transaction.close();
    else if (!tops.includes(request.repository) || !(await host.settle()))
      throw new NotTakenBack("it may not go on");
    else await transaction.begin({ top: request.repository, carried: settings.carried }, request.locks);
    return { kind: "done" };
  };
  const stopListening = listen(shared, given, answer);
  return {
    mounts: [
      { from: given, at: GIVEN, writable: false },
      { from: shared, at: WORK, writable: true },
      {
        from: join(PACKAGE_FOLDER, "dist/git/shim.cjs"),
        at: `${dirname(REAL_GIT)}/shim.cjs`,
        writable: false,
      },
      { from: git, at: REAL_GIT, writable: false },
      { from: join(given, "git"), at: git, writable: false },
    ],
    env: { GIT_CONFIG_GLOBAL: `${WORK}/config` },
    async finish() {
      await stopListening();
      for (const top of await takeBackAll(sandbox)) host.wrote(join(top, ".git"));
    },
  };
}

async function end(
  transaction: Transaction,
  { settings: paths, command, changedFiles }: Extract<GitRequest, { op: "end" }>,
  host: GitHost,
): Promise<GitReply> {
  let isOver = true;
  try {
    const { top } = transaction;
    const { plan, settings, added } = await transaction.stage(paths !== undefined);
    if (added) host.wrote(join(top, ".git"));
    const inTree = (paths ?? []).map(
      (path) => [`${rawOf(top)}/${path}`, contentAt(transaction.inCopy(path))] as const,
    );
    const outcome = await host.change([...inTree, ...settings], command);
    isOver = outcome !== "approved";
    if (outcome === "approved") return { kind: "approved" };
    if (outcome === "stopped" && !changedFiles) throw new NotTakenBack("nothing was changed");
    if (plan.written.length + plan.gone.length + (plan.index?.paths.length ?? 0) > 0)
      host.wrote(join(top, ".git"));
    const left = await transaction.commit(plan);
    if (left.length > 0)
      throw new NotTakenBack(
        `something else changed ${left.join(" and ")} meanwhile, and that change was kept`,
      );
    return { kind: "done" };
  } finally {
    if (isOver) transaction.close();
  }
}

/** Answers the requests that appear in `shared`, one at a time, in `given`. The result stops it. */
function listen(
  shared: string,
  given: string,
  answer: (request: GitRequest) => Promise<GitReply>,
): () => Promise<void> {
  const seen = new Set<string>();
  let queue = Promise.resolve();
  const reply = async (name: string) => {
    const asked = async () => answer(requestIn(`${rawOf(shared)}/${name}`));
    const replied = await asked().catch((error): GitReply => {
      const isOurs = error instanceof NotTakenBack || error instanceof MastboundError;
      return { kind: "failed", reason: isOurs ? error.message : "its changes in .git could not be applied" };
    });
    fs.writeFileSync(join(given, "draft"), JSON.stringify(replied));
    fs.renameSync(join(given, "draft"), join(given, name));
  };
  const heard = (name: string | null) => {
    if (name === null || !/^request-[\da-z]{1,40}$/.test(name) || seen.has(name)) return;
    seen.add(name);
    queue = queue.then(() => reply(name)).catch(() => {});
  };
  let watcher: fs.FSWatcher | undefined;
  try {
    watcher = fs.watch(shared, { persistent: false }, (_, name) => heard(name)).on("error", () => {});
  } catch {
    // The kernel has no watches left, so each request waits for the next look.
  }
  const look = () =>
    fs.promises.readdir(shared).then(
      (names) => names.forEach(heard),
      () => {},
    );
  const timer = setInterval(look, POLL).unref();
  return () => {
    clearInterval(timer);
    watcher?.close();
    return queue;
  };
}

function requestIn(file: RawPath): GitRequest {
  const transaction = z.string().regex(NAME);
  const isBelow = (path: string) => path.split("/").every((part) => !["", ".", "..", ".git"].includes(part));
  const schema = z.discriminatedUnion("op", [
    z.object({ op: z.literal("begin"), transaction, repository: z.string(), locks: z.boolean() }),
    z.object({
      op: z.literal("end"),
      transaction,
      command: z.string().min(1).max(100_000),
      settings: z
        .array(
          z
            .string()
            .regex(/^[^\0\u0100-\uffff]+$/)
            .refine(isBelow),
        )
        .optional(),
      changedFiles: z.boolean(),
    }),
    z.object({ op: z.literal("drop"), transaction }),
    z.object({
      op: z.literal("remove"),
      folders: z.array(z.string().refine((path) => isBelow(path.slice(1)))),
    }),
  ]);
  const text = withFile(file, (fd) =>
    fs.fstatSync(fd).size > MESSAGE_BYTES ? "" : fs.readFileSync(fd, "utf8"),
  );
  return schema.parse(JSON.parse(text));
}
