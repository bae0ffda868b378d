import type * as z from "zod";
import { type JsonSchema, jsonSchemaOf, type Style } from "../shared/contract/api/openapi-schemas.ts";
import { applyFileSchema } from "../shared/contract/schema/apply.ts";
import { peerSchema } from "../shared/contract/schema/peer.ts";
import { partySchema, specSchema, stepSchema } from "../shared/contract/schema/spec.ts";

const PARTS = new Map<unknown, string>([
  [stepSchema, "step"],
  [partySchema, "party"],
]);

/** The API takes only an archive's hash. The CLI makes that from a folder. */
const UPLOAD: JsonSchema = { type: "string", description: "A folder to upload and run in, or an archive's SHA-256." };

/** The API takes only an absolute path. */
const TOKEN_FILE: JsonSchema = { type: "string", description: "A file with the token that the peer's admin gave you." };

const style: Style = {
  io: "input",
  loose: true,
  replacements: new Map([
    [specSchema.shape.upload.unwrap(), UPLOAD],
    [peerSchema.shape.tokenFile.unwrap(), TOKEN_FILE],
  ]),
  refOf: (schema) => (PARTS.has(schema) ? `#/$defs/${PARTS.get(schema)}` : undefined),
};

function fileSchema(title: string, schema: z.ZodType): JsonSchema {
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    title,
    ...jsonSchemaOf(schema, style),
    // The CLI skips these, so that a file can name its schema and keep its anchors somewhere.
    patternProperties: { "^(\\$schema$|x-)": true },
    $defs: { step: jsonSchemaOf(stepSchema, style), party: jsonSchemaOf(partySchema, style) },
  };
}

/** The JSON Schemas that the package exports, by file name. */
export function fileSchemas(): Record<string, JsonSchema> {
  return {
    "spec.json": fileSchema("A Slotwise run, sweep or pipeline", specSchema),
    "apply.json": fileSchema(
      "Slotwise peers, groups, limits, tasks, schedules, users, policy and budgets",
      applyFileSchema,
    ),
  };
}
