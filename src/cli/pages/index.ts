import type { Command } from "commander";
import { loadAgent, loadProject } from "../../config/project.js";
import { pagesRoot } from "../../tools/pages/live.js";
import { type BrokenPage, PageIndex } from "../../tools/pages/page-index.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, table } from "../output.js";

type Options = CommonOptions & { readonly agent?: string };

const MOST_HITS = 20;

/** Adds `pages`. */
export function register(program: Command): void {
  const pages = program.command("pages").description("see the live pages as an agent would");
  const scoped = (name: string, description: string) =>
    subcommand(pages, name, description).option("--agent <name>", "only those in this agent's scope");

  scoped("list", "list the live pages; exit 1 if a file or folder cannot be read").action(
    async (options: Options) => {
      const pageIndex = await shelfFor(options);
      const listed = { pages: pageIndex.pages(), broken: pageIndex.broken() };
      if (listed.broken.length > 0) answerNo();
      printAs(options.json, listed, () => [
        ...table(
          ["PAGE", "TYPE", "LOCALE", "TITLE"],
          listed.pages.map(({ path, type = "-", locale = "-", title }) => [path, type, locale, title]),
        ),
        ...listed.broken.map(leftOut),
      ]);
    },
  );

  scoped("search <words...>", "search the live pages; exit 1 if none matches").action(
    async (words: string[], options: Options) => {
      const pageIndex = await shelfFor(options);
      printLines(pageIndex.broken().map(leftOut), process.stderr);
      const hits = pageIndex.find((index) => index.search(words.join(" "), MOST_HITS));
      if (hits.length === 0) answerNo();
      printAs(options.json, hits, () =>
        hits.flatMap(({ path, title, snippet }) => [`${path}  ${title}`, `  ${snippet}`]),
      );
    },
  );
}

function leftOut({ file, problem }: BrokenPage): string {
  return `${file} is left out: ${problem}`;
}

async function shelfFor(options: Options): Promise<PageIndex> {
  const project = loadProject(configOf(options), thisMachine());
  const scopes = options.agent === undefined ? [] : [loadAgent(project, options.agent).grant.retrieval];
  const pageIndex = new PageIndex(pagesRoot(project), scopes);
  await pageIndex.refresh(Date.now());
  return pageIndex;
}
