import type * as z from "zod";
import { quote, suggestion } from "../../shared/contract/errors.ts";

type Schema = z.core.$ZodType;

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
