import { guardedRoutes } from "../../models/guarded/routes.js";
import { modelRoutes } from "../../models/routes.js";
import { callRoutes } from "../api/calls.js";
import { chatRoutes } from "../api/chat.js";
import { questionRoutes } from "../api/questions.js";
import { runListRoutes } from "../api/run-list.js";
import { runRoutes } from "../api/runs.js";
import { consoleRoutes } from "../console/table.js";
import { oauthRoutes } from "../oauth/routes.js";
import { openApiRoute } from "../openapi.js";
import type { Route } from "../route.js";
import type { Site } from "../site.js";
import { healthRoutes } from "./health.js";
import { mcpRoutes } from "./mcp.js";
import { oidcRoutes } from "./oidc.js";
import { signInRoutes } from "./sign-in.js";

/** Every route that the server has. `/api/v1` is the public API; `/api/console` serves the console alone. */
export function routeTable(site: Site): Route[] {
  const routes: Route[] = [
    ...healthRoutes(site),
    ...signInRoutes(site),
    ...modelRoutes(site),
    ...guardedRoutes(site),
    ...oidcRoutes(site),
    ...questionRoutes(site),
    ...runRoutes(site),
    ...runListRoutes(site),
    ...callRoutes(site),
    ...mcpRoutes(site),
    ...oauthRoutes(site),
    ...consoleRoutes(site),
    ...chatRoutes(site),
    openApiRoute(site.url, () => routes),
  ];
  return routes;
}
