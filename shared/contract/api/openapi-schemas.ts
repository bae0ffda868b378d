import * as z from "zod";
import { expectations, text } from "../schema/fields.ts";

export type JsonSchema = z.core.JSONSchema.BaseSchema;
type Schema = z.core.$ZodType;

export interface Style {
  /** `input` is what may be sent, and `output` what comes back. */
  io: "input" | "output";
  /** Whether to allow a number or a switch for text and the reverse, as hand-written YAML has them. */
  loose?: boolean;
  /** Fields that mean something else here. */
  replacements?: Map<unknown, JsonSchema>;
  /** Where a schema is defined, if it has a name. */
  refOf?(schema: Schema): string | undefined;
}

/**
 * A JSON Schema of one of ours. To zod every scalar field is "text, number or switch", which says nothing, so each
 * is described here by what it is read as, and by what it says that it expects.
 */
export function jsonSchemaOf(root: z.ZodType, style: Style): JsonSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(root, {
    io: style.io,
    override({ zodSchema, jsonSchema, path }) {
      // A later release may answer with more fields.
      if (style.io === "output" && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      const ref = path.length > 0 ? style.refOf?.(zodSchema) : undefined;
      const given = ref ? { $ref: ref } : style.replacements?.get(zodSchema);
      const better = given ?? describePipe(zodSchema, jsonSchema, style);
      if (!better) return;
      const own = given ? undefined : z.globalRegistry.get(zodSchema)?.description;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      Object.assign(jsonSchema, better, own && { description: [own, better.description].join(" ").trim() });
    },
  });
  return schema;
}

function describePipe(schema: Schema, json: JsonSchema, style: Style): JsonSchema | undefined {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type !== "pipe" || def.out._zod.def.type === "transform") return undefined;
  const expected = expectedBy(def.in);
  if (expected !== undefined) {
    const result = jsonSchemaOf(def.out as z.ZodType, { io: "output" });
    return describeScalar(result, expected === expectedBy(text) ? undefined : expected, style);
  }
  if (style.io === "output" || def.in._zod.def.type !== "transform") return undefined;
  // A preprocess widens what its schema takes: to one value for a list, a word or a size for a map, or a blank.
  const { description: _, ...strict } = json;
  if (strict.type === "array" && typeof strict.items === "object")
    return { anyOf: [strict, strict.items as JsonSchema] };
  const takes = (value: unknown): boolean => z.safeParse(schema, value).success;
  const size = strict.properties?.size;
  const others: JsonSchema[] = [
    ...(takes("word") ? [{ type: "string" as const }] : []),
    ...(typeof size === "object" && takes(1) ? [size] : []),
    ...(style.loose && takes(null) ? [{ type: "null" as const }] : []),
  ];
  return others.length > 0 ? { anyOf: [strict, ...others] } : undefined;
}

/** What a `scalar` field says that it expects; undefined for any other schema. */
function expectedBy(schema: Schema): string | undefined {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  return def.type === "pipe" ? expectedBy(def.in) : expectations.get(schema)?.expected;
}

function describeScalar(result: JsonSchema, expected: string | undefined, { io, loose }: Style): JsonSchema {
  const or = (strict: JsonSchema, ...others: JsonSchema[]): JsonSchema =>
    loose ? { anyOf: [strict, ...others] } : strict;
  if (result.enum) return result;
  if (result.type === "boolean") return or(result, { enum: ["true", "false", "yes", "no", "on", "off", 1, 0] });
  if (result.type === "integer") return or(result, { type: "string", pattern: "^[+-]?\\d+$" });
  if (io === "output") return result;
  const hint = expected && { description: `Takes ${expected}.` };
  if (result.type !== "number") return { ...or(result, { type: "number" }, { type: "boolean" }), ...hint };
  // A duration, a size or a price: a number, or one with its unit.
  const withUnit: JsonSchema = { type: "string", pattern: "^\\s*\\$?[\\d.]" };
  return { anyOf: [{ type: "number", minimum: 0 }, withUnit], ...hint };
}
