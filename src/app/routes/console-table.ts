import type { Route } from "../../doors/http/route.js";
import type { Site } from "../site.js";
import { agentRoutes } from "./console-agents.js";
import { approvalRoutes } from "./console-approvals.js";
import { changeRoutes } from "./console-changes.js";
import { chatRoutes } from "./console-chat.js";
import { draftRoutes } from "./console-drafts.js";
import { historyRoutes } from "./console-history.js";
import { integrationRoutes } from "./console-integrations.js";
import { pageRoutes } from "./console-pages.js";
import { peopleRoutes } from "./console-people.js";
import { runRoutes } from "./console-runs.js";
import { shieldRoutes } from "./console-shield.js";
import { spendRoutes } from "./console-spend.js";
import { undoRoutes } from "./console-undo.js";

/** The console's pages, and the routes that they call. */
export function consoleRoutes(site: Site): Route[] {
  const parts = [
    pageRoutes,
    changeRoutes,
    approvalRoutes,
    chatRoutes,
    runRoutes,
    undoRoutes,
    agentRoutes,
    draftRoutes,
    integrationRoutes,
    peopleRoutes,
    spendRoutes,
    shieldRoutes,
    historyRoutes,
  ];
  return parts.flatMap((routesOf) => routesOf(site));
}
