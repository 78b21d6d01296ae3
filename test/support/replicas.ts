import { onTestFinished } from "vitest";
import { servedApi } from "./api.js";

/** Servers for one project, all started at once. They share its files and its database, and nothing in memory. */
export async function replicasOf(made, count, cleanUp = onTestFinished) {
  const replicas = await Promise.all(Array.from({ length: count }, () => servedApi(made, cleanUp)));
  let requests = 0;
  const next = () => replicas[requests++ % count];
  return {
    replicas,
    /** A program's client that sends each request to the next replica, as a load balancer may. */
    balanced:
      ({ secret }) =>
      (...request) => {
        const replica = next();
        return replica.checking(replica.client(secret))(...request);
      },
    /** The same, as a `fetch`. */
    fetch: (url, init) => fetch(next().local + new URL(url).pathname, init),
  };
}
