import { LOCAL } from "../core/gate/grant.js";
import { placesOf } from "../core/resolve/places.js";
import type { Integration } from "./integration.js";

/** The parts of a project that an enclosure is made from. */
interface Enclosing {
  readonly file: string;
  readonly folder: string;
  readonly workspace: readonly string[];
  readonly inUse: () => readonly string[];
  readonly integrations: ReadonlyMap<string, Integration>;
}

/** The project, with an enclosure for each integration that says `confine: true`. `home` is the state folder. */
export function withEnclosures<Project extends Enclosing>(project: Project, home: string): Project {
  const enclosed = (integration: Integration): Integration => {
    const { written, launch, host = LOCAL } = integration;
    if (!written.confine || !("command" in launch)) return integration;
    const readable = (written.files ?? []).flatMap((path) => placesOf(path, project.folder).slice(-1));
    const enclosure = {
      hosts: host === LOCAL ? [] : [host],
      // With both the workspace and a way out, it could send what no call named.
      writable: host === LOCAL ? project.workspace : [],
      readable,
      home,
      hidden: [project.file],
      inUse: project.inUse(),
    };
    return { ...integration, launch: { ...launch, enclosure } };
  };
  const integrations = new Map([...project.integrations].map(([name, each]) => [name, enclosed(each)]));
  return { ...project, integrations };
}
