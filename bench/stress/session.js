// What one session does. Calls that are made together go to different replicas.
import { apiSession, insist, mcpSession, until } from "./doors.js";
import { modelSession } from "./model-door.js";
import { COLLEAGUE, PARTNER, STEP, STRANGER, TIMES } from "./policy.js";

const CALLS_PER_APPROVAL = 20;
const AMOUNTS = [10, 20, 30, 40];

/** The door of each session in a group, which serves one customer. */
export const DOORS = ["mcp", "api", "model", "api", "api"];

const together = (count, work) => Promise.all(Array.from({ length: count }, (_, at) => work(at)));
const some = (replies, status) => replies.some((reply) => reply.status === status);
const isOver = ({ codes }) => codes?.includes("over_budget");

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
  prepare(tool, more = {}) {
    const { calls } = this.#scene;
    const args = { id: `call-${calls.length}`, session: this.#name, ...more };
    calls.push({ tool, args, told: [] });
    return calls.at(-1);
  }

  call(call, replica) {
    return this.#attempt(call, replica, (at) => this.#door.call(call.tool, call.args, at));
  }

  resume(call, approval, replica) {
    return this.#attempt(call, replica, (at) => this.#door.resume(approval, at, call));
  }

  /** Makes calls together. `more` is their further arguments, or gives them for each. */
  async burst(count, tool, more) {
    await this.#scene.pace.take(count);
    return together(count, (at) =>
      this.call(this.prepare(tool, typeof more === "function" ? more(at) : more)),
    );
  }

  /** Like a model, it tries again when it is told that nothing was done. */
  async #attempt(call, replica, sending) {
    const order = [replica];
    this.made += 1;
    return until(call.args.id, async () => {
      const reply = await sending(order.pop());
      call.told.push(reply.status);
      if (reply.status === "done") call.doneAt ??= this.#scene.world.moment();
      if (reply.status === "failed") this.#scene.troubles.push(reply.text);
      return reply.status !== "failed" && reply.status !== "unsent" && reply;
    });
  }
}

/** Reads something untrusted, and then races its plan, its customer's total, its permit, its approvals and its budget. */
export async function play(scene, index, length) {
  const { raced } = scene;
  const name = `session-${index}`;
  const kind = DOORS[index % DOORS.length];
  const customer = `customer-${Math.floor(index / DOORS.length)}`;
  const door = await {
    mcp: () => mcpSession(scene, scene.connections.pop()),
    api: () => apiSession(scene, "worker", { customer }),
    model: () => modelSession(scene, name, { customer }),
  }[kind]();
  const player = new Player(scene, door, name);
  const [marking, reading] = index % 2 ? ["desk.fail", "mail.look"] : ["mail.read", "mail.read"];
  const tools =
    kind === "model"
      ? { marking: "shop.read", reading: "shop.look", send: "shop.send", pay: "shop.pay" }
      : { marking, reading, send: "mail.send", pay: "desk.pay" };

  if (kind === "model") {
    await player.burst(1, "shop.look");
  } else {
    await until(
      "a plan",
      async () => (await door.call("mastbound_plan", { steps: [STEP] })).status === "done",
    );
    await player.burst(2, "desk.look");
    await player.burst(1, "desk.read");
  }
  // Two at once: the second finds the first one's mark, perhaps before that is on disk.
  await until("a mark", async () => some(await player.burst(2, tools.marking), "done"));
  if (kind !== "model") await racePlan(scene, player);

  // An MCP client gives no facts, so the constraint refuses each of its payments.
  const payment = (at) => ({ customer, amount: AMOUNTS[at] });
  const paid = await player.burst(kind === "mcp" ? 1 : AMOUNTS.length, tools.pay, payment);
  if (kind !== "mcp" && some(paid, "refused")) raced.totals += 1;

  const permitted = await player.burst(2 * TIMES, tools.send, { to: COLLEAGUE });
  if (some(permitted, "done") && some(permitted, "waiting")) raced.permits += 1;

  await raceApproval(scene, player, tools.send, undefined);
  for (let round = 1; round <= length / CALLS_PER_APPROVAL; round += 1)
    await raceApproval(scene, player, tools.send, "once");

  for (let spent = false, round = index; !spent || player.made < length; round += 1) {
    if (player.made > 2 * length) break;
    // A cycle of these is longer than what is left of a budget, so sessions' bursts seldom all end just where it does.
    const replies = await player.burst(3 + (round % 5), tools.reading);
    if (!spent && replies.some(({ isMoney }) => isMoney)) raced.spending += 1;
    spent = replies.some(isOver);
    if (spent && some(replies, "done")) raced.budgets += 1;
  }
  await door.close();
}

/** Sends twice as often as the plan's step allows. If the session holds private mail, a person first approves the plan. */
async function racePlan(scene, player) {
  const [{ approval }] = await player.burst(1, "mail.send", { to: PARTNER });
  if (approval) await answerAtOnce(scene, approval, "plan");
  const replies = await player.burst(STEP.times + 1, "mail.send", { to: PARTNER });
  if (some(replies, "done") && some(replies, "waiting")) scene.raced.plans += 1;
}

/** The person answers at every replica at once, and then the call is resumed at every replica at once. */
async function raceApproval(scene, player, tool, answer) {
  const { fleet, pace, raced } = scene;
  const { replicas } = fleet;
  await pace.take(1);
  const call = player.prepare(tool, { to: STRANGER });
  const { approval } = await player.call(call);
  if (approval === undefined) return;
  if (answer) {
    call.answersTaken = await answerAtOnce(scene, approval, answer);
    call.approved = approval;
  }
  await pace.take(replicas.length);
  const replies = await together(replicas.length, (at) => player.resume(call, approval, replicas[at]));
  // At the model door, the same call after its approval is used asks anew.
  const isLate = (reply) =>
    reply.text?.includes("has been used") || (reply.approval ?? approval) !== approval;
  if (some(replies, "done") && replies.some(isLate)) raced.approvals += 1;
}

/** Answers at every replica, and returns how many took the answer. */
async function answerAtOnce(scene, approval, answer) {
  const { fleet, browser, world, answers } = scene;
  const path = `/api/console/approvals/${approval}`;
  const { seal } = await insist(scene, browser, path);
  const taken = await together(fleet.replicas.length, async (at) => {
    const { http } = await insist(
      scene,
      browser,
      `${path}/answer`,
      { seal, answer },
      { first: fleet.replicas[at] },
    );
    if (http === 200) answers.push({ approval, at: world.moment() });
    return http === 200;
  });
  return taken.filter(Boolean).length;
}
