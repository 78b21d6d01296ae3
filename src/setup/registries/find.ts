// Reads which registries a person's package managers use, from the settings that each of them documents.
import { existsSync, statSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { join } from "node:path";
import ini from "ini";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import type { Machine } from "../../config/machine.js";
import type { Registries } from "../../config/registries.js";
import { readText } from "../../config/text.js";
import { messageOf } from "../../core/base/errors.js";
import { CONFIG_BYTES } from "../../core/base/limits.js";
import { itemsOf, tableOf, textIn } from "../../tools/installs/ecosystems/ecosystem.js";
import { parseNetrc } from "./netrc.js";

/** A registry as a person's settings give it. Its URL may hold a user name and password. */
export interface FoundRegistry {
  readonly url: string;
  readonly name?: string;
  readonly authorization?: string;
}

interface Places {
  readonly env: Machine["env"];
  /** The person's home folder, the one in it for settings, and the project's. */
  readonly home: string;
  readonly config: string;
  readonly project: string;
  readonly uvFiles: readonly string[];
}

/** The only files read here that are no settings files, so that an agent can write them unasked. */
export const UV_PROJECT_FILES = ["uv.toml", "pyproject.toml"];

type Table = Record<string, unknown>;

/**
 * Finds each package manager's registries. One with no settings has its public registry. One whose settings cannot be
 * read has none, since its private names must not go to the public one, and `onProblem` is told why.
 */
export function findRegistries(
  env: Machine["env"],
  project: string,
  onProblem: (problem: string) => void,
  uvFiles = UV_PROJECT_FILES,
): Record<keyof Registries, FoundRegistry[]> {
  const home = env.HOME || homedir();
  const places = { env, home, project, uvFiles, config: env.XDG_CONFIG_HOME || join(home, ".config") };
  const found = (manager: string, find: (places: Places) => FoundRegistry[]) => {
    try {
      return find(places);
    } catch (error) {
      onProblem(
        `${manager} gets no registry: ${messageOf(error)}. Mend that, and run \`mastbound registries import\`.`,
      );
      return [];
    }
  };
  return {
    npm: found("npm", npmRegistries),
    pip: found("pip", withNetrc(pipIndexes)),
    uv: found("uv", withNetrc(uvIndexes)),
    cargo: found("cargo", cargoRegistries),
  };
}

/** The header for a user name and password. */
export function basic(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

function settingsIn(file: string | undefined, parse: (text: string) => unknown): Table {
  if (!file || !existsSync(file) || !statSync(file).isFile()) return {};
  const text = readText(file, CONFIG_BYTES);
  try {
    return tableOf(parse(text));
  } catch {
    // A parser's own message quotes the file, which may hold a token.
    throw new Error(`${file} does not parse`);
  }
}

function npmRegistries({ env, home, project }: Places): FoundRegistry[] {
  const filled = (value: unknown) =>
    textIn(value).replace(
      /\$\{(\w+)(?:\?|:?-([^}]*))?\}/g,
      (_, name: string, fallback = "") => env[name] || fallback,
    );
  const variables = Object.entries(env).flatMap(([name, value]) =>
    /^npm_config_(?:registry$|@|\/\/)/i.test(name)
      ? [[name.slice(11).replace(/^registry$/i, "registry"), value]]
      : [],
  );
  const user = env.NPM_CONFIG_USERCONFIG || env.npm_config_userconfig || join(home, ".npmrc");
  const npmrc: Table = Object.assign(
    {},
    ...[home, project].map((folder) => asNpmrc(settingsIn(join(folder, ".yarnrc.yml"), parseYaml))),
    ...[user, join(project, ".npmrc")].map((file) => settingsIn(file, ini.parse)),
    Object.fromEntries(variables),
  );
  const withLogin = (given: unknown): FoundRegistry => {
    const url = filled(given);
    // As npm does, it takes the login of the longest part of the address that has one.
    for (let place = keyOf(url); place.length > 2; place = place.replace(/(?:[^/]+|\/)$/, "")) {
      const at = (key: string) => filled(npmrc[`${place}:${key}`]);
      if (at("_authToken")) return { url, authorization: `Bearer ${at("_authToken")}` };
      if (at("_auth")) return { url, authorization: `Basic ${at("_auth")}` };
      if (at("username") && at("_password"))
        return {
          url,
          authorization: basic(at("username"), Buffer.from(at("_password"), "base64").toString()),
        };
    }
    return { url };
  };
  const scoped = Object.entries(npmrc).flatMap(([key, url]) =>
    /^@[^:]+:registry$/.test(key) ? [{ name: key.replace(/:.*/, ""), ...withLogin(url) }] : [],
  );
  return [withLogin(npmrc.registry || "https://registry.npmjs.org/"), ...scoped];
}

const keyOf = (url: string) => url.replace(/^https?:/, "").replace(/\/*$/, "/");

/** Yarn's settings, under npm's keys. */
function asNpmrc(yarnrc: Table): Table {
  const keys: Table = {};
  const scopes = Object.entries(tableOf(yarnrc.npmScopes)).map(
    ([scope, given]) => [`@${scope}:`, given] as const,
  );
  for (const [scope, given] of [["", yarnrc] as const, ...scopes]) {
    const { npmRegistryServer: url, npmAuthToken: token } = tableOf(given);
    if (url) keys[`${scope}registry`] = url;
    if (token) keys[`${keyOf(textIn(url) || "//registry.npmjs.org")}:_authToken`] = token;
  }
  for (const [url, given] of Object.entries(tableOf(yarnrc.npmRegistries)))
    keys[`${keyOf(url)}:_authToken`] ??= tableOf(given).npmAuthToken;
  return keys;
}

const words = (value: unknown) => textIn(value).split(/\s+/).filter(Boolean);

/** Gives each index that has no login the one for its host in `.netrc`. PyPI needs none, so is not told the default. */
function withNetrc(find: (places: Places) => FoundRegistry[]) {
  return (places: Places) => {
    const { env, home } = places;
    const files = env.NETRC ? [env.NETRC] : [join(home, ".netrc"), join(home, "_netrc")];
    const entries = settingsIn(files.find(existsSync), parseNetrc);
    return find(places).map((index): FoundRegistry => {
      const url = URL.parse(index.url);
      if (url === null || index.authorization || url.password || url.hostname === "pypi.org") return index;
      const { login, password } = tableOf(entries[url.hostname] ?? entries[""]);
      return password ? { ...index, authorization: basic(textIn(login), textIn(password)) } : index;
    });
  };
}

function pipIndexes({ env, home, config }: Places): FoundRegistry[] {
  const files = [
    "/etc/pip.conf",
    join(home, ".pip/pip.conf"),
    join(home, "Library/Application Support/pip/pip.conf"),
    join(config, "pip/pip.conf"),
    env.PIP_CONFIG_FILE,
  ];
  // Python's format also takes a colon after a key, an underscore for a dash, and a value that goes on, indented.
  const parse = (text: string) =>
    ini.parse(
      text
        .replace(/\r?\n[ \t]+(?=https?:)/g, " ")
        .replace(/^([\w-]+)\s*[:=]/gm, (_, key: string) => `${key.toLowerCase().replaceAll("_", "-")}=`),
    );
  const all = env.PIP_CONFIG_FILE === devNull ? [] : files.map((file) => settingsIn(file, parse));
  const given: Table = Object.assign({}, ...all.map((one) => one.global), ...all.map((one) => one.install));
  return [
    textIn(env.PIP_INDEX_URL || given["index-url"]) || "https://pypi.org/simple/",
    ...words(env.PIP_EXTRA_INDEX_URL || given["extra-index-url"]),
  ].map((url) => ({ url }));
}

function uvIndexes({ env, config, project, uvFiles }: Places): FoundRegistry[] {
  const [own, pyproject] = uvFiles.map((name) => settingsIn(join(project, name), parseToml));
  const all = [
    tableOf(own),
    tableOf(tableOf(pyproject?.tool).uv),
    settingsIn(env.UV_CONFIG_FILE || join(config, "uv/uv.toml"), parseToml),
    settingsIn("/etc/uv/uv.toml", parseToml),
  ];
  const indexes = all.flatMap((one, at) =>
    itemsOf(one.index)
      .map(tableOf)
      .map(({ url, name, default: isDefault }) => {
        const login = (part: string) =>
          env[`UV_INDEX_${textIn(name).toUpperCase().replace(/\W/g, "_")}_${part}`];
        const password = login("PASSWORD");
        const authorization = password && basic(login("USERNAME") ?? "", password);
        // The project's own indexes are in its files, where uv finds them in the sandbox too.
        const named = at < 2 ? textIn(name) || "project" : undefined;
        return { url: textIn(url), name: named, authorization, isDefault };
      }),
  );
  const [usual = { url: "https://pypi.org/simple/" }] = [
    ...words(env.UV_DEFAULT_INDEX || env.UV_INDEX_URL).map((url) => ({ url })),
    ...indexes.filter(({ isDefault }) => isDefault).map((index) => ({ ...index, name: undefined })),
    ...all.flatMap((one) => words(one["index-url"])).map((url) => ({ url })),
  ];
  const extra = [
    ...words(env.UV_INDEX),
    ...words(env.UV_EXTRA_INDEX_URL),
    ...all.flatMap((one) => itemsOf(one["extra-index-url"])),
  ];
  return [
    usual,
    ...extra.map((url) => ({ url: textIn(url).replace(/^[\w-]+=/, "") })),
    ...indexes.filter(({ isDefault }) => !isDefault),
  ];
}

function cargoRegistries({ env, home, project }: Places): FoundRegistry[] {
  const own = env.CARGO_HOME || join(home, ".cargo");
  const files = [join(own, "config"), join(own, "config.toml"), join(project, ".cargo/config.toml")];
  const all = files.map((file) => settingsIn(file, parseToml));
  const merged = (key: string): Table => Object.assign({}, ...all.map((one) => tableOf(one[key])));
  const [registries, sources] = [merged("registries"), merged("source")];
  const tokens = tableOf(settingsIn(join(own, "credentials.toml"), parseToml).registries);
  const named = (name: string): FoundRegistry[] => {
    const variable = (part: string) =>
      env[`CARGO_REGISTRIES_${name.toUpperCase().replace(/\W/g, "_")}_${part}`];
    const { index, token } = tableOf(registries[name]);
    const url = textIn(variable("INDEX") || index || tableOf(sources[name]).registry);
    const authorization = textIn(variable("TOKEN") || tableOf(tokens[name]).token || token);
    // An index that is a git repository cannot be served.
    return url.startsWith("sparse+") ? [{ url: url.slice("sparse+".length), authorization }] : [];
  };
  const mirror = textIn(tableOf(sources["crates-io"])["replace-with"]);
  return [
    ...(mirror ? named(mirror) : [{ url: "https://index.crates.io/" }]),
    ...Object.keys(registries).flatMap((name) => named(name).map((found) => ({ ...found, name }))),
  ];
}
