import { useEffect, useRef, useSyncExternalStore } from "react";
import { ROLES } from "../src/core/gate/state.js";
import { asksConsent, Link, rememberPage, useAddress } from "./address.js";
import { type Live, LiveContext, useResource, useStream } from "./live.js";
import { Consent } from "./pages/consent.js";
import { PAGES } from "./pages.js";
import { Empty, ProblemNote } from "./parts/page.js";
import { Text } from "./parts/text.js";
import { type Problem, problemOf, signOut, storedSecret, watchSecret } from "./server.js";

/** The console, or the sign-in page if this browser is not signed in. */
export function App({ linkProblem }: { linkProblem?: Problem }) {
  const secret = useSyncExternalStore(watchSecret, storedSecret);
  if (secret === null) return <SignIn problem={linkProblem} />;
  return asksConsent() ? <Consent key={secret} /> : <SignedIn key={secret} problem={linkProblem} />;
}

function SignIn({ problem }: { problem?: Problem }) {
  const { data: methods } = useResource<{ oidc: boolean }>("/sign-in/methods");
  return (
    <main className="entrance">
      <p className="brand">Mastbound</p>
      <title>Sign in · Mastbound</title>
      <h1>Sign in</h1>
      <ProblemNote problem={problem} />
      {methods?.oidc && (
        <a
          className="button primary"
          onClick={rememberPage}
          href={`/auth/oidc/start${asksConsent() ? "?next=/connect" : ""}`}
        >
          Sign in with your organisation
        </a>
      )}
      <p>
        {methods?.oidc ? "Or run" : "Run"} this in a terminal, in your project's folder, and open the link
        that it prints.{asksConsent() && " Then come back to this tab."}
      </p>
      <pre className="block">mastbound console</pre>
    </main>
  );
}

function SignedIn({ problem }: { problem?: Problem }) {
  const { live, connected } = useStream();
  if (live) return <Shell live={live} connected={connected} problem={problem} />;
  return <main className="entrance">{!connected && <ProblemNote problem={problemOf(undefined)} />}</main>;
}

function Shell({ live, connected, problem }: { live: Live; connected: boolean; problem?: Problem }) {
  const { pathname } = useAddress();
  const [, first, id] = pathname.split("/");
  const current = first || "approvals";
  const entries = Object.entries(PAGES);
  const page = entries.find(([name]) => name === current)?.[1];
  const offered = entries.filter(([, { role }]) => ROLES.indexOf(role) <= ROLES.indexOf(live.role));
  const main = useRef<HTMLElement>(null);
  const shown = useRef(pathname);
  const landed = useRef(pathname);
  useEffect(() => {
    if (shown.current !== pathname) main.current?.focus({ preventScroll: true });
    shown.current = pathname;
    // On a phone the menu is one row that scrolls.
    const entry = document.querySelector<HTMLElement>("nav [aria-current]");
    entry?.parentElement?.scrollTo({ left: entry.offsetLeft - (innerWidth - entry.offsetWidth) / 2 });
  }, [pathname]);
  return (
    <LiveContext value={live}>
      <title>{`${live.waiting > 0 ? `(${live.waiting}) ` : ""}${page?.title ?? "Not found"} · Mastbound`}</title>
      <a className="skip" href="#page">
        Skip to the page
      </a>
      <div className="shell">
        <header className="side">
          <p className="brand">Mastbound</p>
          <nav aria-label="Pages">
            {offered.map(([name, { title }]) => (
              <Link key={name} to={`/${name}`} aria-current={name === current ? "page" : undefined}>
                {title}
                {name === "approvals" && live.waiting > 0 && <span className="count">{live.waiting}</span>}
              </Link>
            ))}
          </nav>
          <p className="who">
            <span>
              <Text>{live.name}</Text> · {live.role}
            </span>
            <button type="button" className="plain" onClick={signOut}>
              Sign out
            </button>
          </p>
        </header>
        <main id="page" ref={main} tabIndex={-1} key={pathname}>
          {!connected && (
            <p className="note warn" role="status">
              The server cannot be reached, so this may be out of date. Trying again.
            </p>
          )}
          {pathname === landed.current && <ProblemNote problem={problem} />}
          {page === undefined && <Empty title="There is no such page" />}
          {page && (id && page.One ? <page.One id={id} /> : <page.All />)}
        </main>
      </div>
    </LiveContext>
  );
}
