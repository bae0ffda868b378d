import type * as z from "zod";
import { applySchema } from "../schema/apply.ts";
import { groupEditSchema } from "../schema/group.ts";
import { ROLES_WITH } from "../schema/role.ts";
import { scheduleSchema } from "../schema/schedule.ts";
import { partySchema, specSchema, stepSchema } from "../schema/spec.ts";
import { findingView } from "./health-routes.ts";
import { type JsonSchema, jsonSchemaOf, type Style } from "./openapi-schemas.ts";
import { auditEntry, userView } from "./people-routes.ts";
import { problem, type Route } from "./route.ts";
import { routes } from "./routes.ts";
import * as scheduleViews from "./schedule-views.ts";
import { taskSummary, taskView } from "./task-routes.ts";
import * as views from "./views.ts";

const BOTH_WAYS = { Spec: specSchema, Step: stepSchema, Party: partySchema, ScheduleDefinition: scheduleSchema };

/** The schemas that get a name, which generated clients turn into types. What is sent has `Input` after it. */
const NAMED: Record<Style["io"], Record<string, z.ZodType>> = {
  input: { ...BOTH_WAYS, Group: groupEditSchema, Declarations: applySchema },
  output: {
    ...BOTH_WAYS,
    Run: views.runView,
    Attempt: views.attemptView,
    Job: views.jobView,
    RunSet: views.setView,
    Change: views.changeView,
    Group: views.groupView,
    Limit: views.limitView,
    Task: taskView,
    TaskSummary: taskSummary,
    Schedule: scheduleViews.scheduleView,
    Firing: scheduleViews.firingView,
    Backfill: scheduleViews.backfillView,
    User: userView,
    AuditEntry: auditEntry,
    Finding: findingView,
    Problem: problem,
  },
};

const SECURITY_SCHEMES = {
  sigv4: {
    type: "apiKey",
    in: "header",
    name: "Authorization",
    description: "On AWS: a SigV4 signature for the service execute-api.",
    "x-amazon-apigateway-authtype": "awsSigv4",
  },
  token: {
    type: "http",
    scheme: "bearer",
    description: "Locally: a user's token, or the one in server.json, in the home folder.",
  },
};

const IDEMPOTENCY_KEY = {
  name: "Idempotency-Key",
  in: "header",
  description: "A user's key never does the work twice. With another spec, a run or a task gets a 409.",
  schema: { type: "string", minLength: 1, maxLength: 1024 },
};

/** Made from the very schemas that validate requests. */
export function openApiDocument(): Record<string, unknown> {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const [name, route] of Object.entries<Route>(routes)) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(name, route) };
  }
  const schemas = (["input", "output"] as const).flatMap((io) =>
    Object.entries(NAMED[io]).map(([name, schema]) => [nameOf(name, io), jsonSchemaOf(schema, styleOf(io))]),
  );
  const failure = {
    description: "An RFC 9457 problem, whose `detail` is fit to show. After a 429 or 503, try again.",
    content: { "application/problem+json": { schema: use(problem, "output") } },
  };
  return {
    openapi: "3.1.0",
    info: {
      title: "Slotwise",
      version: "1",
      description: "A scheduler for GPU jobs. In answers, times are ISO 8601, durations are seconds and sizes are MiB.",
    },
    security: Object.keys(SECURITY_SCHEMES).map((scheme) => ({ [scheme]: [] })),
    paths,
    components: {
      schemas: Object.fromEntries(schemas),
      responses: { Problem: failure },
      securitySchemes: SECURITY_SCHEMES,
    },
  };
}

function operationOf(operationId: string, route: Route): object {
  const { path, summary, permission, params, query, body, keyed, response } = route;
  const json = (schema: JsonSchema) => ({ content: { "application/json": { schema } } });
  const keys = keyed ? [IDEMPOTENCY_KEY] : [];
  return {
    operationId,
    summary,
    description: `For the roles: ${ROLES_WITH[permission].join(", ")}.`,
    "x-permission": permission,
    tags: [path.split("/")[2]],
    parameters: [...parametersOf(params, "path"), ...parametersOf(query, "query"), ...keys],
    ...(body && { requestBody: { required: true, ...json(use(body, "input")) } }),
    responses: {
      200: { description: "Done.", ...json(use(response, "output")) },
      default: { $ref: "#/components/responses/Problem" },
    },
  };
}

function parametersOf(fields: z.ZodObject | undefined, place: "path" | "query"): object[] {
  const { properties = {}, required = [] } = fields ? jsonSchemaOf(fields, styleOf("input")) : {};
  return Object.entries(properties).map(([name, property]) => {
    const { description, ...schema } = property as JsonSchema;
    return { name, in: place, required: required.includes(name), description, schema };
  });
}

function use(schema: z.ZodType, io: Style["io"]): JsonSchema {
  const style = styleOf(io);
  const ref = style.refOf?.(schema);
  return ref ? { $ref: ref } : jsonSchemaOf(schema, style);
}

function styleOf(io: Style["io"]): Style {
  const refs = new Map<unknown, string>(
    Object.entries(NAMED[io]).map(([name, schema]) => [schema, `#/components/schemas/${nameOf(name, io)}`]),
  );
  return { io, refOf: (schema) => refs.get(schema) };
}

function nameOf(name: string, io: Style["io"]): string {
  return io === "input" ? `${name}Input` : name;
}
