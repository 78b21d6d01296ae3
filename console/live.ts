// Keeps pages current: on each event of the server's stream, every page fetches its data again.
import { createContext, useContext, useEffect, useRef, useState, useSyncExternalStore } from "react";
import { MastboundError } from "../src/core/base/errors.js";
import type { Pulse } from "../src/doors/http/console/changes.js";
import { get, type Problem, problemOf, pulses } from "./server.js";

const RETRY = 1500;

/** The signed-in person, and a counter that grows whenever their data may have changed. */
export interface Live extends Pulse {
  readonly beat: number;
  readonly refresh: () => void;
}

/** Given by the shell to every page. */
export const LiveContext = createContext<Live>({
  name: "",
  role: "viewer",
  waiting: 0,
  beat: 0,
  refresh() {},
});

/** Follows the server's stream. A hidden tab disconnects, since a browser allows only six connections to a host. */
export function useStream(): { live?: Live; connected: boolean } {
  const [pulse, setPulse] = useState<Pulse>();
  const [beat, setBeat] = useState(0);
  const [connected, setConnected] = useState(true);
  const hidden = useSyncExternalStore(watchVisibility, () => document.hidden);
  useEffect(() => {
    if (hidden) return undefined;
    const stop = new AbortController();
    const listen = async () => {
      for await (const next of pulses(stop.signal)) {
        setPulse(next);
        setBeat((count) => count + 1);
        setConnected(true);
      }
    };
    const follow = async () => {
      while (!stop.signal.aborted) {
        await listen().catch(() => stop.signal.aborted || setConnected(false));
        await new Promise((resolve) => setTimeout(resolve, RETRY));
      }
    };
    void follow();
    return () => stop.abort();
  }, [hidden]);
  return { live: pulse && { ...pulse, beat, refresh: () => setBeat((count) => count + 1) }, connected };
}

/** A route's response, or its error. Both are missing while it loads. */
export interface Resource<T> {
  readonly data?: T;
  readonly problem?: Problem;
}

/** Fetches a route and keeps it current. With `version`, it is fetched again only when that changes, or after a failure. */
export function useResource<T>(path: string, version?: string | number): Resource<T> {
  const { beat } = useContext(LiveContext);
  const wanted = `${version ?? beat} ${path}`;
  const [held, setHeld] = useState<Resource<T> & { wanted?: string; path?: string; failedAt?: number }>({});
  const loading = useRef(false);
  // One request at a time, so that a busy run can neither pile them up nor starve the page of answers.
  useEffect(() => {
    if (loading.current || (held.wanted === wanted && (held.failedAt ?? beat) === beat)) return;
    loading.current = true;
    const kept = held.path === path ? held.data : undefined;
    get<T>(path)
      .then(
        (data): Resource<T> => ({ data }),
        (error) => ({
          ...(kept && isPassing(error) ? { data: kept } : { problem: problemOf(error) }),
          // What went over a limit is costly, and would do so again.
          failedAt: error instanceof MastboundError && error.code === "over_limit" ? undefined : beat,
        }),
      )
      .then((resource) => {
        loading.current = false;
        setHeld({ ...resource, wanted, path });
      });
  }, [path, wanted, held, beat]);
  return held.path === path ? held : {};
}

/** Does what a person asked for, one thing at a time, and then refreshes the page. */
export function useAction(): {
  act: (work: () => Promise<unknown>) => void;
  busy: boolean;
  problem?: Problem;
} {
  const { refresh } = useContext(LiveContext);
  const [state, setState] = useState<{ busy: boolean; problem?: Problem }>({ busy: false });
  const act = (work: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    work()
      .then(
        () => setState({ busy: false }),
        (error) => setState({ busy: false, problem: problemOf(error) }),
      )
      .finally(refresh);
  };
  return { ...state, act };
}

/** Whether the server is away or stopping. The shell says so, and a page keeps what it shows. */
function isPassing(error: unknown): boolean {
  return !(error instanceof MastboundError) || error.code === "stopping";
}

function watchVisibility(changed: () => void): () => void {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}
