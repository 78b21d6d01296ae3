// The model door: the model endpoints with the gate inside, for an agent that changes only its base URL and key.
import { jsonObject } from "../../../config/values.js";
import { sha256 } from "../../../core/base/digest.js";
import { MastboundError, messageOf } from "../../../core/base/errors.js";
import { jsonText } from "../../../core/base/json-text.js";
import { MESSAGE_BYTES } from "../../../core/base/limits.js";
import { idOf } from "../../../core/gate/access.js";
import { isObject, type JsonObject } from "../../../core/gate/json.js";
import type { Driver } from "../../../host/guard.js";
import { cardUrl } from "../../../host/server-address.js";
import { reviewed } from "../../../runner/models.js";
import { checkedFacts, checkedOwner } from "../../http/api/facts.js";
import { bearerIn, type Route, type RouteRequest, route } from "../../http/route.js";
import type { Site } from "../../http/site.js";
import { planDefinition } from "../../library/plan.js";
import { OVER_BUDGET } from "../responding.js";
import { agentAsked, routeAsked, send } from "../upstream.js";
import { decideCalls } from "./calls.js";
import { CHAT_FORMAT } from "./chat.js";
import { type DoorCaller, joinConversation } from "./conversation.js";
import { withDefaults } from "./defaults.js";
import { exchange, type Next } from "./exchange.js";
import { type Format, jsonOf, type OfferedTool, objectsIn, textOf } from "./format.js";
import { providerId } from "./history.js";
import { MESSAGES_FORMAT } from "./messages.js";
import { offeredNames, plainName } from "./names.js";
import { answerPlans, isPlan, MOST_PLANNING_REPLIES, offersPlan } from "./plan.js";
import { RESPONSES_FORMAT } from "./responses.js";

/** The longest definition of an undeclared tool that is remembered whole. */
const DEFINITION_LENGTH = 16 * 1024;

const FORMATS: readonly [Format, string][] = [
  [CHAT_FORMAT, "OpenAI's Chat Completions"],
  [RESPONSES_FORMAT, "OpenAI's Responses"],
  [MESSAGES_FORMAT, "Anthropic's Messages"],
];

/** The endpoints of the model door in which a model writes. */
export function guardedRoutes(site: Site): Route[] {
  return FORMATS.map(([format, name]) =>
    route({
      access: { who: "app" },
      takesApiKey: true,
      method: "POST",
      path: `/guard/v1${format.wire.path}`,
      summary: `Call a route's model as ${name}, with each tool call put to the gate`,
      body: jsonObject,
      bytes: MESSAGE_BYTES,
      handle: (asked) => answer(site, format, asked),
    }),
  );
}

async function answer(
  site: Site,
  format: Format,
  asked: RouteRequest<unknown, JsonObject>,
): Promise<Response> {
  const { service } = site;
  const { body, request } = asked;
  const { wire, field } = format;
  const caller = callerOf(site, asked);
  const { policy, starter } = caller;
  const which = { project: service.config, agent: policy.agent.grant.agent };
  const modelRoute = routeAsked(policy.project, wire, body);
  // Before a session is made for a request that would only be refused.
  wire.read(body);
  const tools = format.toolsOf(body);
  const functionNamed = offeredNames(policy, tools);
  await service.ledger.modelDoor.meet(
    which,
    tools.filter((tool) => !functionNamed(tool).isDeclared).map(remembered),
  );

  const conversation = await joinConversation(service, caller, format.itemsOf(body), tools.length > 0);
  const { run, fenced, remember } = conversation;
  const driver = driverOf(caller, modelRoute.name, request.signal);
  const guard = service.newGuard(which.agent, { starter, run, runsFunctions: true, driver });
  const upstream = { route: modelRoute, wire, modelBudget: guard.modelBudget, request, log: service.log };
  const history = format.rewritten(body, { fenced, idOf: (id) => providerId(textOf(id)) });
  const plans = tools.length > 0 && !tools.some(isPlan) && offersPlan(policy, conversation);
  const offered = plans ? { tools: [...objectsIn(body.tools), format.defined(planDefinition())] } : undefined;
  const ask = async () => {
    const reply = await send(upstream, { ...body, ...offered, [field]: history });
    if (reply.status === OVER_BUDGET) await conversation.rememberSpent();
    return reply;
  };
  let replies = 0;

  const next: Next = async (relay) => {
    const calls = relay.calls();
    // Plans come first, since they hold only before anything is read.
    const answers = await answerPlans(guard, calls.filter(isPlan));
    replies += 1;
    if (calls.length > 0 && calls.every(isPlan) && replies <= MOST_PLANNING_REPLIES) {
      history.push(...relay.answer(answers));
      return ask();
    }
    const { released, note, waits } = await decideCalls(
      calls.filter((call) => !isPlan(call)),
      {
        guard,
        functionNamed,
        signal: request.signal,
        stands: () => isStillGood(site, request),
        cardOf: (approval) => cardUrl(site.url, approval),
        async onUndeclared(name) {
          await service.ledger.modelDoor.countRefusal(which, name);
          return `Its owner can declare it with \`mastbound agent functions ${which.agent}\`.`;
        },
      },
    );
    const ending = relay.end(note, released);
    const given = released.map((call) => {
      const schema = tools.find(({ name }) => name === call.name)?.inputSchema;
      return { ...call, forms: [call.args, withDefaults(call.args, schema)] };
    });
    await remember(format.itemsOf({ [field]: ending.history }), given, waits);
    return ending;
  };
  return exchange(format, await ask(), next, (error) => service.log(messageOf(error)));
}

function callerOf({ service }: Site, { actor, request: { headers } }: RouteRequest): DoorCaller {
  const holder = actor().starter;
  const agent = agentAsked(holder, headers);
  const policy = service.policyOf(agent)();
  const starter = checkedOwner(holder, textHeader(headers, "mastbound-owner"));
  const stated = textHeader(headers, "mastbound-facts");
  const given = stated === undefined ? {} : jsonOf(stated);
  if (!isObject(given))
    throw new MastboundError(
      "bad_input",
      "Mastbound-Facts is not a JSON object",
      'Send it as {"customer":"ann"}.',
    );
  const sorted = Object.entries(given).sort(([a], [b]) => (a < b ? -1 : 1));
  const name = textHeader(headers, "mastbound-conversation") || undefined;
  const scope = sha256(
    jsonText([actor().credential.id, agent, policy.agent.declaration.id, idOf(starter), sorted, name]),
  );
  const facts = checkedFacts(service, agent, holder, given);
  return { starter, policy, facts, scope, isNamed: name !== undefined };
}

/** Reads a header. Beyond ASCII, clients differ in how they encode one, so it would be ambiguous. */
function textHeader(headers: Headers, name: string): string | undefined {
  const value = headers.get(name);
  if (value === null || /^[ -~]*$/.test(value)) return value ?? undefined;
  const hint = "In JSON, write other characters as \\uXXXX. For an owner, use an id.";
  throw new MastboundError("bad_input", `the header ${name} holds more than ASCII`, hint);
}

/** An outside agent's model cannot be evaluated, so it has its token's autonomy. The reviewer sees its calls. */
function driverOf({ policy }: DoorCaller, route: string, signal: AbortSignal): Driver | undefined {
  const { reviewer } = policy.project.settings.agent;
  if (reviewer === undefined) return undefined;
  return {
    route,
    earned: async () => "publish",
    review: (action, goal, payer) => reviewed(reviewer, { action, goal }, payer, signal),
  };
}

async function isStillGood({ credentials }: Site, { headers }: Request): Promise<boolean> {
  const secret = headers.get("x-api-key") || bearerIn(headers.get("authorization"));
  return (await credentials.bearerOf(secret ?? "", Date.now())) !== undefined;
}

function remembered({ name, description = "", inputSchema = {} }: OfferedTool) {
  const definition = { description, inputSchema };
  return {
    name: plainName(name),
    definition: jsonText(definition).length > DEFINITION_LENGTH ? {} : definition,
  };
}
