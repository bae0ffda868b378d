import type * as z from "zod";
import { quote, suggestion } from "../../shared/contract/errors.ts";

type Schema = z.core.$ZodType;

/** What a schema accepts, as far as reading text needs to know. Several of these are set for a union. */
export interface Shape {
  fields?: Record<string, Schema>;
  /** Of a map with free keys. */
  values?: Schema;
  items?: Schema;
  scalar?: boolean;
  nullable?: boolean;
  /** Anything goes, so numbers and switches keep their types. */
  free?: boolean;
}

export function shapeOf(schema: Schema | undefined): Shape {
  if (!schema) return { scalar: true };
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case "optional":
    case "nonoptional":
    case "default":
    case "prefault":
    case "readonly":
      return shapeOf(def.innerType);
    case "nullable":
      return { ...shapeOf(def.innerType), nullable: true };
    case "lazy":
      return shapeOf(def.getter());
    case "pipe":
      return shapeOf(def.in._zod.def.type === "transform" ? def.out : def.in);
    case "union":
      return def.options.map(shapeOf).reduce(unite);
    case "intersection":
      return unite(shapeOf(def.left), shapeOf(def.right));
    case "object":
      return { fields: def.shape };
    case "record":
      return { values: def.valueType };
    case "array":
      return { items: def.element };
    case "null":
      return { nullable: true };
    case "unknown":
    case "any":
      return { free: true, values: schema, items: schema, nullable: true };
    default:
      return { scalar: true };
  }
}

function unite(a: Shape, b: Shape): Shape {
  return a.fields && b.fields ? { ...a, ...b, fields: { ...a.fields, ...b.fields } } : { ...a, ...b };
}

const squash = (name: string) => name.toLowerCase().replace(/[-_\s]/g, "");

/** The field that a name means, whatever its case and dashes. A flag's singular stands for the field's plural. */
export function fieldNamed(fields: Record<string, Schema>, typed: string): string | undefined {
  if (Object.hasOwn(fields, typed)) return typed;
  const names = Object.keys(fields);
  const wanted = squash(typed);
  return names.find((name) => squash(name) === wanted) ?? names.find((name) => squash(name) === `${wanted}s`);
}

export function unknownField(fields: Record<string, Schema>, typed: string): string {
  const names = Object.keys(fields);
  return `unknown field ${quote(typed)}.${suggestion(typed, names) || ` Known fields: ${names.join(", ")}.`}`;
}
