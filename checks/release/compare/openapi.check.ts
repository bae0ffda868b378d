import { expect, it } from "vitest";
import { type OpenApi, openApiBreaks } from "./openapi.ts";

const json = (type: string) => ({ content: { "application/json": { schema: { type } } } });
const group = { name: "group", in: "query", schema: { type: "string" } };

function api(changes: object = {}, problem = "string"): OpenApi & { components: object } {
  const responses = { 200: json("string"), default: { $ref: "#/components/problem" } };
  const post = { operationId: "submit", parameters: [group], requestBody: json("string"), responses, ...changes };
  return { paths: { "/runs": { post } }, components: { problem: json(problem) } };
}

it("lets an API gain routes and optional parameters", () => {
  const today = api({ parameters: [group, { ...group, name: "tag" }] });
  today.paths["/nodes"] = { get: { operationId: "listNodes", responses: {} } };
  expect(openApiBreaks(api(), today)).toEqual([]);
});

it.each<[string, OpenApi]>([
  ["POST /runs: is gone", { paths: { "/runs": {} } }],
  ["POST /runs: is no longer named submit", api({ operationId: "create" })],
  ["POST /runs parameters.query.group: is gone", api({ parameters: [] })],
  ["POST /runs parameters.query.group: is now required", api({ parameters: [{ ...group, required: true }] })],
  ["POST /runs body: is now required", api({ requestBody: { ...json("string"), required: true } })],
  ["POST /runs body: no longer takes string", api({ requestBody: json("number") })],
  ["POST /runs 200: application/json is gone", api({ responses: { 201: json("string"), default: json("string") } })],
  ["POST /runs default: may now be number", api({}, "number")],
])("finds that %s", (broken, today) => {
  expect(openApiBreaks(api(), today)).toEqual([broken]);
});
