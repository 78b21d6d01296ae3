import { useContext, useEffect, useState } from "react";
import { idOf } from "../../src/core/gate/access.js";
import type { ChatsView, ChatView } from "../../src/doors/http/console/chat.js";
import { goTo, Link } from "../address.js";
import { LiveContext, useAction, useResource } from "../live.js";
import { Composer } from "../parts/composer.js";
import { Exchange } from "../parts/exchange.js";
import { Choice, Confirmed } from "../parts/form.js";
import { Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

const STREAMING = 300;

/** A new chat, and this person's earlier ones. */
export function Chats() {
  const listed = useResource<ChatsView>("/chats");
  return (
    <>
      <Heading title="Chat">Give an agent a task. Each call that it makes goes through the gate.</Heading>
      <Loaded from={listed}>
        {({ agents, routes, chats }) => (
          <>
            {agents.length > 0 && routes.length > 0 ? (
              <Composer>
                <Choice label="Agent" name="agent" of={agents} />
                <Choice label="Model" name="route" of={routes} />
              </Composer>
            ) : (
              <Empty title="No agent can call a model yet">
                It takes a route in <code>mastbound.yaml</code>, and <code>tokens</code> in the agent's
                budget.
              </Empty>
            )}
            {chats.length > 0 && <Earlier chats={chats} />}
          </>
        )}
      </Loaded>
    </>
  );
}

/** One chat. A waiting call can be answered inline. */
export function Chat({ id }: { id: string }) {
  const { beat, ...me } = useContext(LiveContext);
  const [tick, setTick] = useState(0);
  const found = useResource<ChatView>(`/chats/${id}`, `${beat} ${tick}`);
  const { act, problem } = useAction();
  const status = found.data?.runs.at(-1)?.status;
  // Text that is still streaming is not in the ledger, so the stream sends no event for it.
  useEffect(() => {
    if (status !== "working") return undefined;
    const timer = setInterval(() => setTick((count) => count + 1), STREAMING);
    return () => clearInterval(timer);
  }, [status]);
  const forget = async () => {
    await post(`/chats/${id}/delete`);
    goTo("/chat");
  };
  return (
    <Loaded from={found}>
      {({ agent, owner, closed, runs, saying }) => (
        <>
          <Heading title={<Text>{`Chat with ${agent}`}</Text>}>
            <Text>{owner}</Text> · {id} · <Link to="/chat">New chat</Link>
          </Heading>
          {runs.length === 0 && <Empty title="Nothing is kept of this chat" />}
          <div className="chat" role="log" aria-busy={status === "working"}>
            {runs.map((run) => (
              <Exchange key={run.run} run={run} saying={saying} />
            ))}
          </div>
          <ProblemNote problem={problem} />
          {status === "ended" && owner === idOf(me) && !closed && <Composer chat={{ agent, session: id }} />}
          <div className="actions">
            {status !== undefined && status !== "ended" && (
              <button type="button" className="button" onClick={() => act(() => post(`/chats/${id}/stop`))}>
                Stop
              </button>
            )}
            {status === "ended" && (
              <Confirmed
                label="Delete the transcript…"
                question="The transcript is deleted. As for any run, its receipt, its typed goal and its calls' arguments stay."
                yes="Delete"
                onYes={() => act(forget)}
              />
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}

function Earlier({ chats }: Pick<ChatsView, "chats">) {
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
          </li>
        ))}
      </ul>
    </>
  );
}
