import { BUILT_INS, checkedArguments } from "../config/built-ins.js";
import { systemResolver } from "../sandbox/network/addresses.js";
import type { Ledger } from "../store/ledger.js";
import type { Desktop } from "./desktop/desktop.js";
import { prepareRecall, prepareRemember } from "./memory/memory.js";
import { preparePublish, prepareWrite } from "./pages/drafting.js";
import { PageReader } from "./pages/reading.js";
import type { BuiltIns } from "./ports.js";
import { prepareListSkills, prepareReadSkill } from "./skills/skills.js";
import { prepareFetch } from "./web/fetch.js";

/** The built-in operations, on a ledger's stores. */
export function builtInsOn(
  { drafts, memories }: Ledger,
  desktop: () => Promise<Desktop>,
  resolve = systemResolver,
): BuiltIns {
  const pages = new PageReader(drafts);
  return async (name, args, context) => {
    switch (name) {
      case "list_pages":
        return pages.list(checkedArguments(BUILT_INS[name], args), context);
      case "read_page":
        return pages.read(checkedArguments(BUILT_INS[name], args), context);
      case "search_pages":
        return pages.search(checkedArguments(BUILT_INS[name], args), context);
      case "similar_pages":
        return pages.similar(checkedArguments(BUILT_INS[name], args), context);
      case "write_page":
        return prepareWrite(drafts, checkedArguments(BUILT_INS[name], args), context);
      case "publish":
        return preparePublish(drafts, checkedArguments(BUILT_INS[name], args), context);
      case "remember":
        return prepareRemember(memories, checkedArguments(BUILT_INS[name], args), context);
      case "recall":
        return prepareRecall(memories, checkedArguments(BUILT_INS[name], args), context);
      case "desktop_read":
        checkedArguments(BUILT_INS[name], args);
        return (await desktop()).prepareRead(context);
      case "desktop_press":
        return (await desktop()).prepareAct(
          { op: "press", ...checkedArguments(BUILT_INS[name], args) },
          context,
        );
      case "desktop_type":
        return (await desktop()).prepareAct(
          { op: "type", ...checkedArguments(BUILT_INS[name], args) },
          context,
        );
      case "desktop_key":
        return (await desktop()).prepareAct(
          { op: "key", ...checkedArguments(BUILT_INS[name], args) },
          context,
        );
      case "list_skills":
        checkedArguments(BUILT_INS[name], args);
        return prepareListSkills(context);
      case "read_skill":
        return prepareReadSkill(checkedArguments(BUILT_INS[name], args), context);
      case "shell":
        return import("./shell/shell.js").then(({ prepareShell }) =>
          prepareShell(checkedArguments(BUILT_INS[name], args), context),
        );
      case "fetch_url":
        return prepareFetch(checkedArguments(BUILT_INS[name], args), context, resolve);
    }
  };
}
