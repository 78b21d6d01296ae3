import type { Route } from "../../doors/http/route.js";
import type { Site } from "../site.js";
import { signInRoutes } from "./sign-in.js";

/** Every route that the server has. `/api/v1` is the public API; `/api/console` serves the console alone. */
export function routeTable(site: Site): Route[] {
  return [...signInRoutes(site)];
}
