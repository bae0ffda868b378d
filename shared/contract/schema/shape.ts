import type * as z from "zod";

type Schema = z.core.$ZodType;

/** What a schema accepts, as far as reading input needs to know. Several of these are set for a union. */
export interface Shape {
  fields?: Record<string, Schema>;
  /** Of a map with free keys. */
  keys?: Schema;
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
      return { keys: def.keyType, values: def.valueType };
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
