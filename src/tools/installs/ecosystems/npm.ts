// The npm registry, for npm, pnpm and yarn.

import { basename } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { parseSyml } from "@yarnpkg/parsers";
import semver from "semver";
import { parseAllDocuments } from "yaml";
import { tokensNestTooDeep } from "../../../config/source.js";
import { tooDeep } from "../../../core/base/limits.js";
import { ANY_VERSION } from "../../../core/gate/packages.js";
import {
  type Ecosystem,
  locate,
  type Manifest,
  type Requirement,
  tableOf,
  textIn,
  type Wanted,
} from "./ecosystem.js";

const NAME = String.raw`(?:@[\w~-][\w.~-]{0,100}/)?[\w~][\w.~-]{0,213}`;
const SPEC = new RegExp(`^(${NAME})(?:@(.*))?$`);
const REQUEST = new RegExp(`^(${NAME})(?:/-/(?:@[^/]+/)?([^/]+)\\.tgz|/)?$`);
const TARBALL = new RegExp(`/(${NAME}/-/(?:@[^/]+/)?[^/]+\\.tgz)$`);
const PUBLIC = ["https://registry.npmjs.org/", "https://registry.yarnpkg.com/"];
const INSTALLED = ["dependencies", "optionalDependencies", "peerDependencies"];

/** How much of a key is searched for a package's name and version. */
const KEY_LENGTH = 512;

/** The npm registry. */
export const npm: Ecosystem = {
  kind: "npm",
  programs: /^(?:p?np[mx]|yarn)$/,
  manifests: /\/(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock)$/,
  read,
  spec: (word) => specOf(word.replace(/^[^@]+@npm:/, ""))[0],
  satisfies: (version, range) => semver.satisfies(version, range),
  isExact: (range) => semver.valid(range) === range,
  sources({ npm: all }, { name }) {
    const scoped = all.filter((registry) => name.startsWith(`${registry.name}/`));
    return scoped.length > 0 ? scoped : all.filter((registry) => registry.name === undefined);
  },
  parse: (url, { npm: all }) => wantedAt(locate(url, all, PUBLIC)?.rest),
  parseElsewhere: ({ pathname }) => wantedAt(TARBALL.exec(unescaped(pathname))?.[1]),
  async list(registry, name, upstream) {
    const type = "application/json";
    const { body, url } = await upstream.read(registry, registry.url + name.replace("/", "%2f"), type);
    const releases = Object.entries(tableOf(JSON.parse(body.toString()).versions)).map(([version, given]) => {
      const manifest = tableOf(given);
      return {
        version,
        url: URL.parse(textIn(tableOf(manifest.dist).tarball), url)?.href ?? "",
        dependencies: INSTALLED.flatMap((key) => requirementsIn(manifest[key])),
      };
    });
    return { type, body, releases };
  },
  usualUrl: (registry, name, version) => `${registry.url}${name}/-/${basename(name)}-${version}.tgz`,
};

function wantedAt(path = ""): Wanted | undefined {
  const [, name, file] = REQUEST.exec(path) ?? [];
  if (name === undefined || file === undefined) return name === undefined ? undefined : { name };
  const version = file.slice(basename(name).length + 1);
  return file === `${basename(name)}-${version}` && semver.valid(version) ? { name, version } : undefined;
}

/** Reads `NAME` or `NAME@RANGE`. What comes from git, a URL or a folder gives nothing. */
function specOf(spec: string): Requirement[] {
  const [, name, given = ""] = SPEC.exec(spec) ?? [];
  if (name === undefined || given.length > 256) return [];
  const range = given.replace(/^npm:/, "").trim();
  if (semver.validRange(range, { loose: true }) !== null) return [{ name, range: range || ANY_VERSION }];
  if (range !== given.trim()) return specOf(range);
  // A tag, such as `latest`, can move to any version.
  return /^[a-z][\w.-]*$/i.test(range) ? [{ name, range: ANY_VERSION }] : [];
}

function requirementsIn(table: unknown): Requirement[] {
  return Object.entries(tableOf(table)).flatMap(([name, range]) =>
    typeof range === "string" ? specOf(`${name}@${range}`) : [],
  );
}

/** Reads overrides and resolutions. A key ends in the package's name, and may have a range of its own. */
function overridesIn(table: unknown, parent = ""): Requirement[] {
  return Object.entries(tableOf(table)).flatMap(([key, value]) => {
    const named = key.slice(-KEY_LENGTH).replace(/(?<=\w)@[^/]*$/, "");
    const name = key === "." ? parent : (/(?:@[\w.~-]+\/)?[\w.~-]+$/.exec(named)?.[0] ?? "");
    return typeof value === "string" ? specOf(`${name}@${value}`) : overridesIn(value, name);
  });
}

function read(file: string, text: string): Manifest {
  const pinned = (specs: readonly string[]) => ({
    requirements: specs.flatMap(specOf).filter(({ range }) => npm.isExact(range)),
    isLock: true,
  });
  const documents = () => {
    if (tokensNestTooDeep(text)) throw tooDeep(file);
    // The library's check for repeated keys takes quadratic time.
    const parsed = parseAllDocuments(text, { uniqueKeys: false, logLevel: "error" });
    return parsed.map((document) => tableOf(document.toJS()));
  };
  switch (basename(file)) {
    case "package.json":
      return readManifest(tableOf(JSON.parse(text)));
    case "pnpm-workspace.yaml": {
      const [{ catalog, catalogs, overrides } = {}] = documents();
      const listed = [catalog, ...Object.values(tableOf(catalogs))].flatMap(requirementsIn);
      return { requirements: [...listed, ...overridesIn(overrides)] };
    }
    case "pnpm-lock.yaml": {
      // `/name/1.0.0_peer` in version 5, `/name@1.0.0(peer)` in 6, and `name@1.0.0` in 9.
      const keys = documents().flatMap(({ packages }) => Object.keys(tableOf(packages)));
      return pinned(
        keys.map((key) =>
          key
            .slice(0, KEY_LENGTH)
            .replace(/^\/|\(.*/g, "")
            .replace(/\/(\d+\.\d+\.[^_]+)(?:_.*)?$/, "@$1"),
        ),
      );
    }
    case "yarn.lock":
      return pinned(
        Object.entries(parseSyml(text)).map(([key, entry]) => {
          const { version, resolution } = tableOf(entry);
          const [named] = specOf(key.split(",")[0] ?? "");
          return textIn(resolution) || (named ? `${named.name}@${textIn(version)}` : "");
        }),
      );
    default:
      return pinned(lockedIn(tableOf(JSON.parse(text))));
  }
}

function readManifest(manifest: Record<string, unknown>): Manifest {
  const { overrides, resolutions, pnpm, packageManager } = manifest;
  const [manager] = specOf(textIn(packageManager).replace(/\+.*/, ""));
  const requirements = [
    ...[...INSTALLED, "devDependencies"].flatMap((key) => requirementsIn(manifest[key])),
    ...[overrides, resolutions, tableOf(pnpm).overrides].flatMap((table) => overridesIn(table)),
    // pnpm fetches the version of itself that a project names.
    ...(manager?.name === "pnpm" ? [manager, { ...manager, name: "@pnpm/exe" }] : []),
  ];
  return { requirements, own: textIn(manifest.name) };
}

/** Lists the packages of npm's lock file: under `packages` from version 2 on, and nested in `dependencies` before. */
function lockedIn({ packages, dependencies }: Record<string, unknown>): string[] {
  if (packages !== undefined) {
    return Object.entries(tableOf(packages)).flatMap(([path, entry]) => {
      const { name, version, inBundle } = tableOf(entry);
      const [, folder] = /^(?:.*\/)?node_modules\/(.+)$/.exec(path.slice(-KEY_LENGTH)) ?? [];
      return folder && !inBundle ? [`${textIn(name) || folder}@${textIn(version)}`] : [];
    });
  }
  return Object.entries(tableOf(dependencies)).flatMap(([name, entry]) => [
    `${name}@${textIn(tableOf(entry).version)}`,
    ...lockedIn(tableOf(entry)),
  ]);
}
