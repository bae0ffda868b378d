export type Schema = boolean | Keywords;

export interface Keywords {
  $ref?: string;
  type?: string | string[];
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema;
  propertyNames?: Schema;
  required?: string[];
  [keyword: string]: unknown;
}

const ANNOTATION = /^(\$schema|\$id|\$defs|\$comment|title|description|default|examples|deprecated|x-.*)$/;

/** Follows a reference such as `#/components/schemas/Run`. */
export function resolveRef<T>(ref: string, document: object): T {
  const [, ...keys] = ref.split("/");
  const found = keys.reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], document);
  if (found === undefined) throw new Error(`${ref} leads nowhere.`);
  return found as T;
}

/** A schema as a flat choice of single types and single values, however its unions and references are written. */
export function alternativesOf(schema: Schema, document: object): Keywords[] {
  if (typeof schema === "boolean") return schema ? [{}] : [];
  const { $ref, anyOf, oneOf, enum: values, ...others } = schema;
  const rest: Keywords = Object.fromEntries(Object.entries(others).filter(([keyword]) => !ANNOTATION.test(keyword)));
  const branches = $ref ? [resolveRef<Schema>($ref, document)] : (anyOf ?? oneOf);
  if (branches) {
    return branches.flatMap((branch) => alternativesOf(branch, document)).map((each) => ({ ...rest, ...each }));
  }
  const constants = "const" in rest ? [rest.const] : values;
  if (constants) return constants.map((value) => ({ ...rest, const: value, type: typeOf(value) }));
  return Array.isArray(rest.type) ? rest.type.map((type) => ({ ...rest, type })) : [rest];
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Number.isInteger(value) ? "integer" : typeof value;
}
