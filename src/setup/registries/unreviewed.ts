// uv takes indexes from files that an agent can write unasked. Such an index would get the person's `.netrc` login, and
// hear of each package that the sandbox asks for.
import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Machine } from "../../config/machine.js";
import { loadProject, projectFile } from "../../config/project.js";
import type { Registry } from "../../config/registries.js";
import { withLedger } from "../../host/ledger.js";
import { unlessBroken, versionAt } from "../../tools/installs/manifests.js";
import { isReviewedVersion } from "../../tools/installs/reviewed.js";
import { UV_PROJECT_FILES } from "./find.js";
import { planImport, type RegistryImport } from "./import.js";

/** As `planImport`, but it leaves uv out if a file that nobody reviewed may have changed its indexes. */
export async function planReviewedImport(machine: Machine, configFile: string): Promise<RegistryImport> {
  const project = existsSync(configFile) ? loadProject(configFile, machine) : undefined;
  const folder = dirname(projectFile(configFile));
  const changedAt = (place: string) => lstatSync(place, { throwIfNoEntry: false })?.ctimeMs;
  const files = UV_PROJECT_FILES.map((name) => join(folder, name)).map((place) => ({
    place,
    before: changedAt(place),
  }));
  const plan = planImport(machine, configFile);
  const known = project?.settings.registries?.uv ?? planImport(machine, configFile, []).registries.uv;
  if (addressesOf(plan.registries.uv) === addressesOf(known)) return plan;

  const isTrusted = async ({ place, before }: (typeof files)[number]) => {
    const version = unlessBroken(() => versionAt(place));
    // A running command may have changed it since it was read.
    if (changedAt(place) !== before) return false;
    if (version === undefined) return before === undefined;
    return withLedger(machine, project?.file, ({ fileMarks }) =>
      isReviewedVersion(fileMarks, project?.workspace ?? [folder], version),
    );
  };
  for (const file of files) {
    if (await isTrusted(file)) continue;
    const { uv: _, ...registries } = plan.registries;
    const secrets = Object.entries(plan.secrets).filter(([name]) => !name.startsWith("REGISTRY_UV_"));
    const problem = `uv keeps the registries that it has: an agent may have changed them in ${file.place}. Run \`mastbound files review\` on that file, and then \`mastbound registries import\`.`;
    return { registries, secrets: Object.fromEntries(secrets), problems: [...plan.problems, problem] };
  }
  return plan;
}

function addressesOf(registries: readonly Registry[] = []): string {
  return JSON.stringify(registries.map(({ url, name }) => [url, name]));
}
