// What the programs that start other programs read from their working folder, or from one above it.

/** One family of launchers. */
export interface Launcher {
  readonly names: RegExp;
  readonly settings: readonly string[];
  /** `node` and `python`: it runs that language's packages. `build`: it builds, so any file of the project may run. */
  readonly runs?: "node" | "python" | "build";
  /** The command lines, without the program, for which this holds. */
  readonly when?: RegExp;
}

const words = (text: string) => text.split(" ");
const dotenv = words(".env .env.local .env.development .env.production");

/** The launchers that are known. Another program is taken to load only what its command line names. */
export const LAUNCHERS: readonly Launcher[] = [
  { names: /^np[mx]$/, settings: [".npmrc"], runs: "node" },
  {
    names: /^(?:pnp[mx]|corepack)$/,
    settings: words(".npmrc pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs .corepack.env"),
    runs: "node",
  },
  {
    names: /^(?:yarn|yarnpkg|corepack)$/,
    settings: words(".npmrc .yarnrc .yarnrc.yml .env.yarn .pnp.cjs .pnp.loader.mjs .corepack.env"),
    runs: "node",
  },
  { names: /^bunx?$/, settings: [...words(".npmrc bunfig.toml tsconfig.json"), ...dotenv], runs: "node" },
  { names: /^deno$/, settings: words(".npmrc deno.json deno.jsonc import_map.json"), runs: "node" },
  { names: /^(?:tsx|ts-node)$/, settings: ["tsconfig.json"] },
  { names: /^dotenvx?$/, settings: dotenv },
  { names: /^direnv$/, settings: [".envrc", ".env"] },
  { names: /^(?:mise|asdf)$/, settings: words("mise.toml mise.local.toml .mise.toml .tool-versions") },
  {
    // `uvx`, which is `uv tool run`, reads no settings of a project's.
    names: /^(?:uv|poetry|pdm|hatch|pipenv|rye|pixi)$/,
    when: /^(?!.*\btool run\b)/s,
    settings: words(
      "pyproject.toml uv.toml uv.lock poetry.toml pdm.toml hatch.toml pixi.toml Pipfile setup.py setup.cfg hatch_build.py .python-version",
    ),
    runs: "python",
  },
  { names: /^fastmcp$/, settings: ["fastmcp.json"] },
  {
    names: /^(?:docker|podman|nerdctl)$/,
    when: /^(?:(?!\b(?:run|exec)\b).)*\bcompose\b/s,
    settings: composeFiles(),
  },
  { names: /^(?:docker|podman)-compose$/, settings: composeFiles() },
  { names: /^go$/, when: /^(?:run|tool) (?!\S+@)/, settings: words("go.mod go.work"), runs: "build" },
  { names: /^cargo$/, settings: ["Cargo.toml"], runs: "build" },
  { names: /^(?:mvnw?|gradlew?)$/, settings: words("pom.xml build.gradle build.gradle.kts"), runs: "build" },
  { names: /^(?:bundle|composer|mix)$/, settings: words("Gemfile composer.json mix.exs"), runs: "build" },
  { names: /^(?:make|just|task|swift)$/, settings: [], runs: "build" },
  { names: /^dotnet$/, when: /^(?:run|watch)\b/, settings: [], runs: "build" },
  { names: /^(?:dotnet|dnx)$/, settings: words("global.json dotnet-tools.json nuget.config NuGet.Config") },
  {
    names: /^nix(?:-shell)?$/,
    when: /^(?!run \w+[:#])/,
    settings: words("flake.nix shell.nix"),
    runs: "build",
  },
];

function composeFiles(): string[] {
  const stems = words("compose compose.override docker-compose docker-compose.override");
  return [".env", "Dockerfile", ...stems.flatMap((stem) => [`${stem}.yaml`, `${stem}.yml`])];
}
