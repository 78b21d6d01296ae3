// Copies a person's registries into `mastbound.yaml`, and their credentials into the state folder.
import { dirname } from "node:path";
import type { Machine } from "../../config/machine.js";
import { loadProject, type Project, projectFile } from "../../config/project.js";
import type { Registry } from "../../config/registries.js";
import { storeSecrets } from "../../config/secrets/secrets.js";
import { allOrNothing } from "../../editing/transaction.js";
import { withLedger } from "../../host/ledger.js";
import { Approved } from "../../tools/installs/approved.js";
import { ECOSYSTEMS } from "../../tools/installs/ecosystems/index.js";
import { approvedFolder } from "../../tools/installs/installs.js";
import { manifestsIn, reviewedIn } from "../../tools/installs/manifests.js";
import { isReviewedVersion } from "../../tools/installs/reviewed.js";
import { editedFile, NEW_CONFIG } from "../project-files.js";
import { basic, type FoundRegistry, findRegistries } from "./find.js";

/** The registries as `mastbound.yaml` is to name them, and the secrets that it then refers to. */
export interface RegistryImport {
  readonly registries: Readonly<Record<string, readonly Registry[]>>;
  readonly secrets: Readonly<Record<string, string>>;
  /** Why some settings could not be read. */
  readonly problems: readonly string[];
}

/** Reads a person's settings. It changes nothing. An empty `uvFiles` leaves out the project's own files for uv. */
export function planImport({ env }: Machine, configFile: string, uvFiles?: string[]): RegistryImport {
  const secrets: Record<string, string> = {};
  const written = (
    manager: string,
    { url: given, name, authorization }: FoundRegistry,
    at: number,
  ): Registry[] => {
    const url = URL.parse(given);
    if (url === null || !/^https?:$/.test(url.protocol)) return [];
    const login =
      url.username || url.password
        ? basic(decodeURIComponent(url.username), decodeURIComponent(url.password))
        : "";
    const [, scheme = "", secret] = /^(\w+ )?(.+)$/.exec(authorization || login) ?? [];
    const variable = `REGISTRY_${manager}_${at + 1}_${url.hostname.replace(/\W/g, "_")}`.toUpperCase();
    if (secret) secrets[variable] = secret;
    const address = url.origin + url.pathname.replace(/\/*$/, "/");
    return [
      { url: address, ...(name && { name }), ...(secret && { authorization: `${scheme}\${${variable}}` }) },
    ];
  };
  const problems: string[] = [];
  const found = Object.entries(
    findRegistries(env, dirname(projectFile(configFile)), (one) => problems.push(one), uvFiles),
  );
  const registries = found.map(([manager, all]) => [
    manager,
    all.flatMap((one, at) => written(manager, one, at)),
  ]);
  return { registries: Object.fromEntries(registries), secrets, problems };
}

/** Replaces `registries` in a config file. Returns the files that it changed. */
export async function importRegistries(
  machine: Machine,
  configFile: string,
  plan: RegistryImport,
): Promise<string[]> {
  const files = editedFile(configFile, NEW_CONFIG, (yaml) => {
    for (const [manager, all] of Object.entries(plan.registries))
      yaml.put("registries", manager, all, { oneLine: (depth) => depth > 0 || all.length < 2 });
  });
  await allOrNothing(async (changes) => {
    for (const [file, text] of files) changes.write(file, text);
    if (Object.keys(plan.secrets).length > 0)
      await storeSecrets(machine, projectFile(configFile), plan.secrets);
    await approveReviewed(machine, loadProject(configFile, machine));
  });
  return files.map(([file]) => file);
}

/** Approves what the reviewed manifests name now, before an agent's edit to one of them makes it unreviewed. */
export function approveReviewed(machine: Machine, project: Project): Promise<void> {
  return withLedger(machine, project.file, async ({ fileMarks }) => {
    for (const ecosystem of ECOSYSTEMS) {
      const manifests = await manifestsIn(project.workspace, ecosystem, (version) =>
        isReviewedVersion(fileMarks, project.workspace, version),
      );
      new Approved(approvedFolder(project), ecosystem).add(reviewedIn(manifests));
    }
  });
}

/** One line for each registry, with no credential, and for each problem. */
export function registryLines({ registries = {}, problems = [] }: Partial<RegistryImport>): string[] {
  const lines = Object.entries(registries).flatMap(([manager, all]) =>
    all.map(
      ({ url, name, authorization }) =>
        `${manager}${name ? ` ${name}` : ""}: ${url}${authorization ? ", with your credentials" : ""}`,
    ),
  );
  return [...lines, ...problems.map((problem) => `warning: ${problem}`)];
}
