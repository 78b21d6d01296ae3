import type { Policy } from "../../config/policy.js";
import { expand, namesIn } from "../../config/secrets/secrets.js";
import { MastboundError } from "../../core/base/errors.js";
import { redactText, type Secrets } from "../../core/chain/redaction.js";
import { type Outcome, type Prepared, textOutcome } from "../../core/ports.js";
import { webTarget } from "../../core/resolve/web.js";
import { type Resolver, systemResolver } from "../../sandbox/network/addresses.js";
import type { BuiltInContext } from "../ports.js";
import type { Arrival } from "./download.js";

const LONGEST_WAIT = 30_000;

/** How much of a page one call gives. */
const PART_CHARACTERS = 100_000;

/** `fetch_url`. Nothing is looked up, and no library is loaded, until the gate has allowed it. */
export async function prepareFetch(
  { url, offset }: { url: string; offset: number },
  { policy, grants }: BuiltInContext,
  resolve: Resolver = systemResolver,
): Promise<Prepared> {
  return {
    facts: {},
    async act(_, { timeout, signal: cancelled, follows = () => false }) {
      const target = webTarget(url);
      if (target === undefined)
        throw new MastboundError("bad_input", "that is not a URL", "Send a whole one.");
      const { headers, secrets } = credentialsFor(policy, target.secure ? target.host : undefined);
      const [{ download }, { readable }] = await Promise.all([
        import("./download.js"),
        import("./readable.js"),
      ]);
      const late = AbortSignal.timeout(Math.max(0, Math.ceil(Math.min(timeout, LONGEST_WAIT))));
      const signal = AbortSignal.any([late, ...(cancelled ? [cancelled] : [])]);
      const requested: string[] = [];
      const onRequest = ({ href }: URL) => void requested.push(redactText(href, secrets));
      try {
        const arrival = await download(target, { grants, resolve, headers, follows, onRequest, signal });
        const text = arrival.kind === "page" ? readable(arrival) : "";
        return outcomeOf(arrival, redactText(text, secrets), offset, secrets, requested);
      } catch (error) {
        if (late.aborted) return { kind: "lost", reason: "the page took too long" };
        if (error instanceof MastboundError)
          return textOutcome(`No page was read: ${error.message}.`, true, requested);
        // Any other error may quote the server, or its certificate.
        return { kind: "lost", reason: "the connection to that host failed" };
      }
    },
  };
}

/** The headers that the declaration gives a host, and the secrets in them, which a server may echo. */
function credentialsFor({ agent, project }: Policy, host: string | undefined) {
  const written = agent.declaration.hosts
    .filter((entry) => entry.host === host)
    .flatMap(({ headers = {} }) => Object.entries(headers));
  const filled = written.map(([name, value]) => [name, expand(value, project.variables, `the host ${host}`)]);
  const headers: Record<string, string> = Object.fromEntries(filled);
  const named = written.flatMap(([, value]) => namesIn(value));
  const values = named.map((name) => [name, project.variables(name)?.trim() ?? ""] as const);
  const secrets: Secrets = new Map(values.filter(([, value]) => value !== ""));
  return { headers, secrets };
}

function outcomeOf(
  arrival: Arrival,
  text: string,
  offset: number,
  secrets: Secrets,
  requested: string[],
): Outcome {
  const url = redactText(arrival.url.href, secrets);
  if (arrival.kind === "redirect") {
    return textOutcome(
      `This redirects to ${url}\nThat was not followed: it needs a call of its own.`,
      true,
      requested,
    );
  }
  const end = offset + PART_CHARACTERS;
  const rest =
    text.length > end ? `\n\n(${text.length - end} more characters follow, from offset ${end}.)` : "";
  const part = text.slice(offset, end).toWellFormed();
  return textOutcome(
    `url: ${url}\nstatus: ${arrival.status}\n\n${part}${rest}`,
    arrival.status >= 400,
    requested,
  );
}
