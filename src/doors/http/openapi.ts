import { z } from "zod";
import { jsonObject } from "../../config/values.js";
import { packageVersion } from "../../platform/version.js";
import { KEY_PATTERN } from "./once.js";
import { type Route, route } from "./route.js";

const errorSchema = z.object({
  error: z.object({ code: z.string(), message: z.string(), hint: z.string() }),
});

/** The route that describes every route with a `result`, itself included. */
export function openApiRoute(url: string, table: () => readonly Route[]): Route {
  let document: ReturnType<typeof documentOf> | undefined;
  return route({
    method: "GET",
    path: "/api/v1/openapi.json",
    summary: "This document",
    access: { who: "anyone" },
    result: z.object({ openapi: z.string() }),
    handle: async () => (document ??= documentOf(url, table())),
  });
}

function documentOf(url: string, routes: readonly Route[]) {
  const schemas: Record<string, unknown> = {};
  const contentOf = (name: string, schema: z.ZodType) => {
    const place = `#/components/schemas/${name}`;
    // Each schema refers to its own parts as if it were a whole document.
    schemas[name] = JSON.parse(JSON.stringify(jsonSchemaOf(schema)), (key, value) =>
      key === "$ref" && typeof value === "string" ? value.replace("#", place) : value,
    );
    return { "application/json": { schema: { $ref: place } } };
  };
  const failure = {
    description: "The request was not carried out.",
    content: contentOf("Error", errorSchema),
  };
  const paths: Record<string, Record<string, unknown>> = {};
  for (const one of routes) {
    if (one.result === undefined) continue;
    const name = nameOf(one);
    const path = one.path.replace(":id", "{id}");
    const operation = {
      operationId: name,
      summary: one.summary,
      security: one.access.who === "anyone" ? [] : [{ bearer: [] }],
      parameters: parametersOf(one),
      requestBody: one.body && { required: true, content: contentOf(`${name}Request`, one.body) },
      responses: {
        200: { description: "The answer.", content: contentOf(`${name}Reply`, one.result) },
        default: failure,
      },
    };
    paths[path] = { ...paths[path], [one.method.toLowerCase()]: operation };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Mastbound", version: packageVersion() },
    servers: [{ url }],
    paths,
    components: { schemas, securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
  };
}

function parametersOf({ path, query, actsOnce }: Route) {
  const { properties = {}, required = [] } = query ? jsonSchemaOf(query) : {};
  const key = {
    name: "Idempotency-Key",
    in: "header",
    schema: { type: "string", pattern: KEY_PATTERN.source },
  };
  return [
    ...(path.includes(":id") ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }] : []),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
    ...(actsOnce ? [key] : []),
  ];
}

/** Converts a schema in input mode, even for a reply. That leaves objects open, so clients accept added fields. */
function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...described } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override: ({ zodSchema, jsonSchema }) => {
      if (Object.is(zodSchema, jsonObject)) jsonSchema.type = "object";
    },
  });
  return described;
}

/** Names a route for OpenAPI, such as `postRunsCalls`. */
function nameOf({ method, path }: Route): string {
  const words = path.replace(/^\/api\/v1|:id(?=\/)/g, "").match(/[a-z\d]+/gi) ?? [];
  return method.toLowerCase() + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}
