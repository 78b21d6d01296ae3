import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";
import { answerApproval } from "../../src/core/approvals/answer.js";
import { permitWriter } from "../../src/host/approvals.js";
import { ADMIN } from "./guarded.js";
import { served } from "./server.js";

/** A server whose `/api/v1` replies are each checked against the OpenAPI document that it serves. */
export async function servedApi(made, cleanUp = onTestFinished) {
  const server = await served(made, cleanUp);
  const document = (await server.anonymous("/api/v1/openapi.json")).body;
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, "api");

  /** A client's way to send. A body makes it a POST, and `key` is its idempotency key. */
  const checking =
    (send) =>
    async (path, body = undefined, key = undefined) => {
      const reply = await send(`/api/v1${path}`, body, {
        headers: key === undefined ? {} : { "idempotency-key": key },
      });
      const template = `/api/v1${path}`.replace(/\?.*/, "").replace(/^(\/api\/v1\/\w+)\/[^/]+/, "$1/{id}");
      const { responses, requestBody } = document.paths[template][body ? "post" : "get"];
      const expectFit = ({ content }, data) =>
        expect(ajv.validate(`api${content["application/json"].schema.$ref}`, data), ajv.errorsText()).toBe(
          true,
        );
      expectFit(responses[reply.status] ?? responses.default, reply.body);
      if (reply.status === 200 && requestBody) expectFit(requestBody, body);
      return reply.status === 200 ? reply.body : { http: reply.status, ...reply.body.error };
    };
  return {
    ...server,
    document,
    checking,
    /** A new token's client, with a way to start a run in a fresh session. */
    async program(agent, role = "editor") {
      const token = await server.token("ann", { agents: [agent], by_admin: true }, role);
      const api = checking(token);
      const start = async (opening = {}, session = undefined) => {
        const id = session ?? (await api(`/agents/${agent}/sessions`, {})).session;
        const started = await api(`/sessions/${id}/runs`, opening);
        const post = (action, body, key = undefined) => api(`/runs/${started.run}/${action}`, body, key);
        return {
          ...started,
          post,
          call: (tool, args = {}, key = undefined) => post("calls", { tool, args }, key),
        };
      };
      return { api, start, secret: token.secret };
    },
    async answer(id, answer = "once") {
      const { ledger } = server.service;
      const { seal } = (await ledger.approval(id)).ask;
      await answerApproval(ledger, { id, seal, answer, by: ADMIN }, Date.now(), permitWriter(made.machine));
    },
  };
}
