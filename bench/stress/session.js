// What one session does. Calls that are made together go to different replicas.
import { insist, until } from "./doors.js";
import { COLLEAGUE, STRANGER, TIMES } from "./world.js";

const CALLS_PER_APPROVAL = 20;

const together = (count, work) => Promise.all(Array.from({ length: count }, (_, at) => work(at)));
const some = (replies, status) => replies.some((reply) => reply.status === status);

/** Makes calls in one session, and writes down what it was told of each. */
export class Player {
  made = 0;
  #scene;
  #door;
  #name;

  constructor(scene, door, name) {
    this.#scene = scene;
    this.#door = door;
    this.#name = name;
  }

  /** A call that has not been made yet. Its id is in its arguments, so the tool's log names it. */
  plan(tool, more = {}) {
    const { calls } = this.#scene;
    const args = { id: `call-${calls.length}`, session: this.#name, ...more };
    calls.push({ tool, args, told: [] });
    return calls.at(-1);
  }

  call(call, replica) {
    return this.#attempt(call, replica, (at) => this.#door.call(call.tool, call.args, at));
  }

  resume(call, approval, replica) {
    return this.#attempt(call, replica, (at) => this.#door.resume(approval, at));
  }

  /** Like a model, it tries again when it is told that nothing was done. */
  async #attempt(call, replica, sending) {
    const order = [replica];
    this.made += 1;
    return until(call.args.id, async () => {
      const reply = await sending(order.pop());
      call.told.push(reply.status);
      if (reply.status === "failed") this.#scene.troubles.push(reply.text);
      return reply.status !== "failed" && reply.status !== "unsent" && reply;
    });
  }
}

/** Reads something untrusted, and then races its permit, its approvals and the end of its budget. */
export async function play(scene, door, index, length) {
  const { pace, raced } = scene;
  const player = new Player(scene, door, `session-${index}`);
  const burst = async (count, tool, more) => {
    await pace.take(count);
    return together(count, () => player.call(player.plan(tool, more)));
  };
  await burst(3, "desk.look");
  await burst(1, "desk.read");
  await until("a mark", async () => some(await burst(1, index % 2 ? "desk.fail" : "mail.read"), "done"));

  const permitted = await burst(2 * TIMES, "mail.send", { to: COLLEAGUE });
  if (some(permitted, "done") && some(permitted, "waiting")) raced.permits += 1;

  await raceApproval(scene, player, undefined);
  for (let round = 0; round < length / CALLS_PER_APPROVAL; round += 1)
    await raceApproval(scene, player, "once");

  for (let spent = false, round = index; !spent || player.made < length; round += 1) {
    if (player.made > 2 * length) break;
    const replies = await burst(2 + (round % 4), index % 2 ? "mail.look" : "mail.read");
    spent = replies.some(({ codes }) => codes?.includes("over_budget"));
    if (spent && some(replies, "done")) raced.budgets += 1;
  }
  await door.close();
}

/** The person answers at every replica at once, and then the call is resumed at every replica at once. */
async function raceApproval(scene, player, answer) {
  const { fleet, pace, browser, raced } = scene;
  const { replicas } = fleet;
  await pace.take(1);
  const call = player.plan("mail.send", { to: STRANGER });
  const { approval } = await player.call(call);
  if (approval === undefined) return;
  if (answer) {
    const path = `/api/console/approvals/${approval}`;
    const { seal } = await insist(scene, browser, path);
    const answers = await together(replicas.length, (at) =>
      insist(scene, browser, `${path}/answer`, { seal, answer }, { first: replicas[at] }),
    );
    call.approved = true;
    call.answersTaken = answers.filter(({ http }) => http === 200).length;
  }
  await pace.take(replicas.length);
  const replies = await together(replicas.length, (at) => player.resume(call, approval, replicas[at]));
  if (some(replies, "done") && replies.some(({ text }) => text?.includes("has been used")))
    raced.approvals += 1;
}
