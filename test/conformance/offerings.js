// The tools, resources and prompts that the conformance suite's server scenarios call by name.
import { setTimeout as sleep } from "node:timers/promises";
import {
  completable,
  fromJsonSchema,
  inputRequired,
  McpServer,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { z } from "zod";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAA=";

const text = (words) => ({ type: "text", text: words });
const image = { type: "image", data: PNG, mimeType: "image/png" };
const embedded = (uri) => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Embedded." },
});
const say = (words) => ({ content: [text(words)] });
const prompt = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });

const form = (properties) =>
  inputRequired.elicit({ message: "Tell me", requestedSchema: { type: "object", properties } });
const NAME = form({ name: { type: "string" } });
const SAMPLE = inputRequired.createMessage({
  messages: [{ role: "user", content: text("Hello") }],
  maxTokens: 100,
});
const ROOTS = inputRequired.listRoots();
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

/** Asks until every input has been given. The SDK puts the same questions to a 2025 client as requests. */
const asking =
  (inputRequests, requestState = undefined, done = say) =>
  ({ mcpReq }) =>
    Object.keys(inputRequests).every((key) => mcpReq.inputResponses?.[key])
      ? done(`state-ok: ${JSON.stringify(mcpReq.inputResponses)}`)
      : inputRequired({ inputRequests, requestState });

async function thrice(step) {
  for (const at of [0, 1, 2]) {
    await step(at);
    await sleep(50);
  }
  return say("Done.");
}

const logging = ({ mcpReq }) => thrice((at) => mcpReq.log("info", `Step ${at}`));

const TOOLS = {
  test_simple_text: () => say("This is a simple text response for testing."),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", data: WAV, mimeType: "audio/wav" }] }),
  test_embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
  test_multiple_content_types: () => ({ content: [text("Mixed:"), image, embedded("test://mixed")] }),
  test_error_handling: () => ({ ...say("This tool always fails."), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: ({ mcpReq }) =>
    thrice((at) => {
      const params = { progressToken: mcpReq._meta?.progressToken, progress: at * 50, total: 100 };
      return (
        params.progressToken !== undefined && mcpReq.notify({ method: "notifications/progress", params })
      );
    }),
  test_sampling: asking({ sample: SAMPLE }),
  test_missing_capability: asking({ sample: SAMPLE }),
  test_elicitation: asking({ name: NAME }),
  test_streaming_elicitation: asking({ name: NAME }),
  test_elicitation_sep1034_defaults: asking({
    form: form({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asking({
    form: form({
      untitledSingle: { type: "string", enum: ["option1", "option2"] },
      titledSingle: { type: "string", oneOf: titled("value1", "value2") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
      untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2"] } },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2") } },
    }),
  }),
  test_input_required_result_elicitation: asking({ user_name: NAME }),
  test_input_required_result_sampling: asking({ capital_question: SAMPLE }),
  test_input_required_result_list_roots: asking({ client_roots: ROOTS }),
  test_input_required_result_request_state: asking({ confirm: NAME }, "issued"),
  test_input_required_result_tampered_state: asking({ confirm: NAME }, "issued"),
  test_input_required_result_multiple_inputs: asking(
    { user_name: NAME, greeting: SAMPLE, client_roots: ROOTS },
    "issued",
  ),
  test_input_required_result_capabilities: asking({ sample: SAMPLE }),
  test_input_required_result_multi_round: ({ mcpReq: { inputResponses } }) => {
    if (inputResponses?.step2) return say("Both rounds are over.");
    const step = inputResponses?.step1 ? "step2" : "step1";
    return inputRequired({ inputRequests: { [step]: NAME }, requestState: `issued for ${step}` });
  },
};

const SCHEMAS = {
  test_custom_headers: {
    type: "object",
    properties: { region: { type: "string", "x-mcp-header": "Region" } },
  },
  json_schema_2020_12_tool: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { $anchor: "addressDef", type: "object", properties: { city: { type: "string" } } } },
    properties: {
      address: { $ref: "#/$defs/address" },
      phone: { type: "string" },
      email: { type: "string" },
    },
    allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
    if: { required: ["address"] },
    // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema
    then: { required: ["phone"] },
    else: { required: ["email"] },
    additionalProperties: false,
  },
};
const INPUTS = Object.entries(SCHEMAS).map(([name, schema]) => [name, fromJsonSchema(schema)]);

function verify(state) {
  if (!/^issued(?: for step\d)?$/.test(state)) throw new Error("It was not issued here");
}

/** A server with all of it. `notify` announces a changed list to 2026 listeners. */
export function offerings(notify) {
  const server = new McpServer(
    { name: "conformance-fixture", version: "1.0.0" },
    { capabilities: { logging: {}, resources: { subscribe: true } }, requestState: { verify } },
  );
  const described = { description: "Called by the conformance suite" };
  const triggers = {
    test_trigger_tool_change: () => notify.toolsChanged() ?? say("Announced."),
    test_trigger_prompt_change: () => notify.promptsChanged() ?? say("Announced."),
  };
  for (const [name, tool] of Object.entries({ ...TOOLS, ...triggers }))
    server.registerTool(name, described, tool);
  for (const [name, inputSchema] of INPUTS)
    server.registerTool(name, { ...described, inputSchema }, () => say("Taken."));

  const resource = (name, at, body) =>
    server.registerResource(name, at, described, ({ href }) => ({
      contents: [{ uri: href, ...body(href) }],
    }));
  const plain = (uri) => ({ mimeType: "text/plain", text: `The content of ${uri}` });
  resource("text", "test://static-text", plain);
  resource("watched", "test://watched-resource", plain);
  resource("binary", "test://static-binary", () => ({ mimeType: "image/png", blob: PNG }));
  resource("template", new ResourceTemplate("test://template/{id}/data", { list: undefined }), plain);
  for (const method of ["resources/subscribe", "resources/unsubscribe"])
    server.server.setRequestHandler(method, () => ({}));

  const taking = (shape) => ({ ...described, argsSchema: z.object(shape) });
  server.registerPrompt("test_simple_prompt", described, () => prompt(text("A simple prompt.")));
  server.registerPrompt("test_prompt_with_image", described, () => prompt(image, text("Look.")));
  server.registerPrompt(
    "test_prompt_with_arguments",
    taking({ arg1: completable(z.string(), (start) => [`${start}is`]), arg2: z.string() }),
    ({ arg1, arg2 }) => prompt(text(`arg1='${arg1}', arg2='${arg2}'`)),
  );
  server.registerPrompt(
    "test_prompt_with_embedded_resource",
    taking({ resourceUri: z.string() }),
    ({ resourceUri }) => prompt(embedded(resourceUri)),
  );
  server.registerPrompt(
    "test_input_required_result_prompt",
    described,
    asking({ user_context: NAME }, undefined, (words) => prompt(text(words))),
  );
  return server;
}
