// Cargo's sparse registry protocol.
import semver from "semver";
import { parse as parseToml } from "smol-toml";
import { ANY_VERSION } from "../../../core/gate/packages.js";
import {
  type Ecosystem,
  itemsOf,
  locate,
  type Manifest,
  type Requirement,
  tableOf,
  textIn,
} from "./ecosystem.js";

const NAME = /^[a-z][\w-]{0,63}$/i;

/** Where, under a registry's index, the proxy tells cargo that the crates are. No lock file records it. */
const CRATES = "-/crates";
const DOWNLOAD = new RegExp(`^${CRATES}/([^/]+)/([^/]+)/download$`);

/** Registries of Rust crates. */
export const cargo: Ecosystem = {
  kind: "cargo",
  programs: /^cargo$/,
  manifests: /\/Cargo\.(?:toml|lock)$/,
  read,
  spec: (word) => requirementOf(word.replace(/@.*/, ""), /@(.*)/.exec(word)?.[1] ?? ANY_VERSION)[0],
  satisfies: (version, range) => semver.satisfies(version, range),
  isExact: (range) => /^\d/.test(range) && semver.valid(range) !== null,
  sources: ({ cargo: all }, { registry }) => (registry ? [registry] : all),
  parse(url, { cargo: all }) {
    const found = locate(url, all, ["https://index.crates.io/"]);
    if (found === undefined) return undefined;
    const { registry, base, rest } = found;
    if (rest === "config.json")
      return { type: "application/json", body: JSON.stringify({ dl: base + CRATES }) };
    const [, name = rest.slice(rest.lastIndexOf("/") + 1), version] = DOWNLOAD.exec(rest) ?? [];
    const isValid =
      version === undefined ? rest === `${prefixOf(name)}/${name}` : semver.valid(version) !== null;
    return isValid && NAME.test(name) ? { name: name.toLowerCase(), version, registry } : undefined;
  },
  async list(registry, name, upstream) {
    const type = "text/plain";
    const { body } = await upstream.read(registry, `${registry.url}${prefixOf(name)}/${name}`, type);
    const config = await upstream.readOnce(registry, `${registry.url}config.json`, "application/json");
    const template = textIn(JSON.parse(config.body.toString()).dl);
    const lines = body
      .toString()
      .split("\n")
      .filter((line) => line.trim() !== "");
    const releases = lines.map((line) => {
      const entry = tableOf(JSON.parse(line));
      const needed = itemsOf(entry.deps)
        .map(tableOf)
        .filter(({ kind }) => kind !== "dev");
      return {
        version: textIn(entry.vers),
        url: downloadUrl(template, entry),
        dependencies: needed.flatMap((one) =>
          requirementOf(textIn(one.package ?? one.name), textIn(one.req)),
        ),
      };
    });
    return { type, body, releases };
  },
};

/** The folders of the index in which a crate's file lies. */
function prefixOf(name: string): string {
  if (name.length < 3) return String(name.length);
  return name.length === 3 ? `3/${name[0]}` : `${name.slice(0, 2)}/${name.slice(2, 4)}`;
}

function downloadUrl(template: string, { name, vers, cksum }: Record<string, unknown>): string {
  const prefix = prefixOf(textIn(name));
  const full = template.includes("{") ? template : `${template}/{crate}/{version}/download`;
  const values = {
    crate: name,
    version: vers,
    prefix,
    lowerprefix: prefix.toLowerCase(),
    "sha256-checksum": cksum,
  };
  return Object.entries(values).reduce(
    (url, [key, value]) => url.replaceAll(`{${key}}`, textIn(value)),
    full,
  );
}

/** Rewrites cargo's requirement as npm's range: a bare version means a caret, and a comma means "and". */
function requirementOf(name: string, requirement: string): Requirement[] {
  const parts = requirement
    .slice(0, 256)
    .split(",")
    .map((part) => part.replaceAll(" ", ""));
  const range = parts.map((part) => (/^\d[^*]*$/.test(part) ? `^${part}` : part)).join(" ");
  return NAME.test(name) && range !== "" && semver.validRange(range)
    ? [{ name: name.toLowerCase(), range }]
    : [];
}

function read(file: string, text: string): Manifest {
  const top = parseToml(text);
  if (file.endsWith(".lock")) {
    const requirements = itemsOf(top.package)
      .map(tableOf)
      .filter(({ source }) => /^(?:registry|sparse)\+/.test(textIn(source)))
      .map(({ name, version }) => ({ name: textIn(name).toLowerCase(), range: textIn(version) }))
      .filter(({ name, range }) => NAME.test(name) && cargo.isExact(range));
    return { requirements, isLock: true };
  }
  const requirements = [top, top.workspace, ...Object.values(tableOf(top.target))]
    .map(tableOf)
    .flatMap((part) => [part.dependencies, part["dev-dependencies"], part["build-dependencies"]])
    .flatMap((table) => Object.entries(tableOf(table)))
    .flatMap(([name, given]) => {
      const { version = given, package: real = name, path, git } = tableOf(given);
      return path || git ? [] : requirementOf(textIn(real), textIn(version));
    });
  return { requirements, own: textIn(tableOf(top.package).name).toLowerCase() };
}
