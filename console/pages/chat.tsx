import { useContext, useEffect, useRef, useState } from "react";
import { idOf } from "../../src/core/gate/access.js";
import type { ChatsView, ChatView } from "../../src/doors/http/console/chat.js";
import { goTo, Link, useAddress } from "../address.js";
import { useFollow } from "../follow.js";
import { LiveContext, useAction, useResource } from "../live.js";
import { Composer } from "../parts/composer.js";
import { Exchange } from "../parts/exchange.js";
import { Confirmed } from "../parts/form.js";
import { Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { RestraintNotes, Restraints } from "../parts/restraints.js";
import { Name, Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

const STREAMING = 300;

/** A new chat, and this person's earlier ones. */
export function Chats() {
  const page = Number(useAddress().searchParams.get("page")) || 1;
  const me = idOf(useContext(LiveContext));
  const listed = useResource<ChatsView>(`/chats?page=${page}`);
  return (
    <>
      <Heading title="Chat">Give an agent a task. Each call that it makes goes through the gate.</Heading>
      <Loaded from={listed}>
        {({ agents, routes, chats, more }) => (
          <>
            {agents.map((agent) => (
              <RestraintNotes key={agent} agent={agent} owner={me} />
            ))}
            {agents.length > 0 && routes.length > 0 ? (
              <Composer onSent={({ session }) => goTo(`/chat/${session}`)}>
                <Picker label="Agent" name="agent" of={agents} />
                <Picker label="Model" name="route" of={routes} />
              </Composer>
            ) : (
              <Empty title="No agent can call a model yet">
                It takes a route in <code>mastbound.yaml</code>, and <code>tokens</code> in the agent's
                budget.
              </Empty>
            )}
            {chats.length > 0 && <Earlier chats={chats} owner={me} />}
            <p className="actions">
              {page > 1 && <Link to={`/chat?page=${page - 1}`}>Newer chats</Link>}
              {more && <Link to={`/chat?page=${page + 1}`}>Older chats</Link>}
            </p>
          </>
        )}
      </Loaded>
    </>
  );
}

/** One chat. A waiting call can be answered inline. */
export function Chat({ id }: { id: string }) {
  const { beat } = useContext(LiveContext);
  const [tick, setTick] = useState(0);
  const found = useResource<ChatView>(`/chats/${id}`, `${beat} ${tick}`);
  const status = found.data?.runs.at(-1)?.status;
  // Text that is still streaming is not in the ledger, so the stream sends no event for it.
  useEffect(() => {
    if (status !== "working") return undefined;
    const timer = setInterval(() => setTick((count) => count + 1), STREAMING);
    return () => clearInterval(timer);
  }, [status]);
  return <Loaded from={found}>{(chat) => <Conversation id={id} chat={chat} />}</Loaded>;
}

function Conversation({ id, chat }: { id: string; chat: ChatView }) {
  const { agent, owner, closed, runs, routes, currency } = chat;
  const me = idOf(useContext(LiveContext));
  const { act, problem } = useAction();
  const [sent, setSent] = useState<string>();
  const log = useRef<HTMLDivElement>(null);
  useFollow(log, sent);
  const last = runs.at(-1);
  // A message that has been taken is under way before the next fetch shows it.
  const isUnseen = sent !== undefined && !runs.some(({ run }) => run === sent);
  const working = last !== undefined && (last.status !== "ended" || isUnseen);
  const route = last?.route;
  const isGone = route !== undefined && !routes.includes(route);
  const forget = async () => {
    await post(`/chats/${id}/delete`);
    goTo("/chat");
  };
  const stop = working && (
    <button type="button" className="button" onClick={() => act(() => post(`/chats/${id}/stop`))}>
      Stop
    </button>
  );
  return (
    <>
      <Heading title={<Text>{`Chat with ${agent}`}</Text>}>
        <Text>{owner}</Text> · {id}
      </Heading>
      <div className="actions chat-menu">
        <Link to="/chat" className="button">
          New chat
        </Link>
        {last && (
          <Confirmed
            label="Delete the transcript…"
            question="The transcript is deleted. As for any run, its receipt, its typed goal and its calls' arguments stay."
            yes="Delete"
            onYes={() => act(forget)}
          />
        )}
      </div>
      {last === undefined && <Empty title="Nothing is kept of this chat" />}
      <div ref={log} className="chat" role="log" aria-busy={last?.status === "working"}>
        {runs.map((run) => (
          <Exchange key={run.run} run={run} turn={chat} currency={currency} />
        ))}
      </div>
      <div className="dock">
        <RestraintNotes agent={agent} owner={owner} />
        <ProblemNote problem={problem} />
        {last && owner === me && !closed ? (
          <>
            {isGone && (
              <p className="note warn">
                <span>
                  The route <Name>{route}</Name> has been removed.{" "}
                  {routes.length > 0
                    ? "Choose another, which is then sent this whole chat."
                    : "Ask an admin to add one."}
                </span>
              </p>
            )}
            <Composer chat={{ agent, session: id }} working={working} onSent={({ run }) => setSent(run)}>
              {route !== undefined && (isGone || routes.length > 1) && (
                <Picker
                  key={`${route} ${isGone}`}
                  label="Model"
                  name="route"
                  of={routes}
                  chosen={isGone ? "" : route}
                />
              )}
              {stop}
            </Composer>
          </>
        ) : (
          stop
        )}
      </div>
    </>
  );
}

/** A choice among the composer's buttons. With an empty `chosen`, nothing can be sent until a person has chosen. */
function Picker(props: { label: string; name: string; of: readonly string[]; chosen?: string }) {
  return (
    <label className="picker">
      {props.label}
      <select name={props.name} defaultValue={props.chosen} required>
        {props.chosen === "" && <option value="">Choose…</option>}
        {props.of.map((word) => (
          <option key={word}>{word}</option>
        ))}
      </select>
    </label>
  );
}

function Earlier({ chats, owner }: Pick<ChatsView, "chats"> & { owner: string }) {
  return (
    <>
      <h2>Your chats</h2>
      <ul className="rows">
        {chats.map(({ session, agent, goal, at }) => (
          <li key={session}>
            <div>
              <Link to={`/chat/${session}`} className="title">
                <Text>{agent}</Text>
              </Link>
              <p className="clipped">
                {goal === "" ? (
                  <span className="quiet">No typed message</span>
                ) : (
                  <Text>{goal.replace(/\s+/g, " ")}</Text>
                )}
              </p>
              <p className="aside">{timeText(at)}</p>
            </div>
            <Restraints agent={agent} owner={owner} />
          </li>
        ))}
      </ul>
    </>
  );
}
