import type * as z from "zod";
import { Refusal } from "../../shared/contract/errors.ts";
import { type Shape, shapeOf } from "../../shared/contract/schema/shape.ts";
import { specSchema } from "../../shared/contract/schema/spec.ts";
import { fieldNamed, unknownField } from "../files/field-names.ts";
import { type Anchor, anchorField } from "../files/paths.ts";
import { asTyped, splitPair } from "../values.ts";

export interface SpecPath {
  /** The keys, with fields in their own spelling. */
  keys: string[];
  schema: z.core.$ZodType;
}

/** Reads a dotted path by the spec's schema. In a map of plain values, such as `params`, a name may have dots. */
export function readPath(label: string, path: string): SpecPath {
  const keys: string[] = [];
  let schema: z.core.$ZodType = specSchema;
  for (const rest = path.split("."); rest.length > 0; ) {
    const { fields, values }: Shape = shapeOf(schema);
    const inner = shapeOf(values);
    const typed = rest.splice(0, fields || inner.fields || inner.free ? 1 : rest.length).join(".");
    const key = fields ? fieldNamed(fields, typed) : typed;
    const next: z.core.$ZodType | undefined = fields ? fields[key ?? ""] : values;
    if (key === undefined) {
      const free = keys.length === 0 ? ` For a field of your own, use metadata.${typed}.` : "";
      throw new Refusal(`${label}: ${unknownField(fields ?? {}, typed)}${free}`);
    }
    if (!next || key === "") throw new Refusal(`${label}: ${keys.join(".")} has no field "${typed}"`);
    keys.push(key);
    schema = next;
  }
  return { keys, schema };
}

/** The part of a spec that `--set PATH=VALUE` stands for. A list or a map is written as in JSON or YAML. */
export async function readSetFlag(text: string, anchor: Anchor): Promise<Record<string, unknown>> {
  const label = asTyped("--set", text);
  const [path, typed] = splitPair("--set", text, "PATH=VALUE");
  const { keys, schema } = readPath(label, path);
  const shape = shapeOf(schema);
  let value: unknown = typed;
  if (!shape.scalar && /^\s*(\[|\{(?!\{))/.test(typed)) {
    const { YamlReader } = await import("../files/yaml.ts");
    value = new YamlReader(typed, anchor, () => label).read(schema);
  } else if (shape.free) value = realType(typed);
  const isField = (depth: number) => depth === 0 || ["steps", "parties"].includes(keys[depth - 2] ?? "");
  const nest = (inner: unknown, key: string, depth: number) => ({
    [key]: isField(depth) && keys[0] !== "metadata" ? anchorField(key, inner, anchor) : inner,
  });
  return keys.reduceRight(nest, value) as Record<string, unknown>;
}

/** A number or a switch, where that loses nothing of what was typed. */
function realType(text: string): unknown {
  if (text === "true" || text === "false") return text === "true";
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
}
